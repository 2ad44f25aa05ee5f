#pragma once

#include <filesystem>
#include <optional>
#include <string>

/// What only Windows has. Nothing here is defined on another system, so call it under
/// `if constexpr (host_os == Os::windows)`.
namespace ortkit::platform::windows {

/// For a program's `main`, never for the library: no failure opens a dialog, no library is taken from the
/// working directory, and standard input is read as bytes.
void prepare_program();
/// Ends the process without running any library's code for unloading.
[[noreturn]] void end_program(int status);

/// Such as C:\Windows.
std::filesystem::path folder();
/// Such as "Windows 10.0.19045".
std::string name();

/// The code page in which this process's narrow functions read a path. 65001 is UTF-8.
unsigned code_page();
/// A spelling of the path that those functions can open, if there is one: its own, or its 8.3 name.
std::optional<std::string> narrow_path(const std::filesystem::path& path);

}  // namespace ortkit::platform::windows
