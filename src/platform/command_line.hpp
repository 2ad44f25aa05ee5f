#pragma once

#include <string>
#include <vector>

namespace ortkit::platform {

/// The arguments that this process was started with, without the program's name.
std::vector<std::string> command_line();

}  // namespace ortkit::platform
