#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"

namespace ortkit::cli {

/// Stores the arguments in the command that they name, and returns it. For --help and --version it fills in
/// `report` and returns null. Throws `option-invalid`.
Command* parse(const std::vector<std::string>& words, Common& common, Report& report);

}  // namespace ortkit::cli
