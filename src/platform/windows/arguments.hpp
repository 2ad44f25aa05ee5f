#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

/// Windows gives a process one line of text, which Microsoft's C runtime splits into words by these rules.
namespace ortkit::platform {

/// The first word is the program.
std::string join_command_line(std::span<const std::string> words);
std::vector<std::string> split_command_line(std::string_view line);

}  // namespace ortkit::platform
