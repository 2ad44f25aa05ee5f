#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

/// Between this folder and the one for Linux or macOS.
namespace ortkit::platform {

// Each system defines these.

char** process_environment();
/// Both ends close when a program is started.
bool open_pipe(int (&ends)[2]);
/// Has this process, which was just forked, killed when its parent ends. Async-signal-safe.
void end_with(pid_t parent);
/// The start of the command line for a child.
std::vector<std::string> words_that_start(const std::filesystem::path& program);

// Both use this.

/// ortkit's folder in the one that a variable names, or else under the user's home.
std::filesystem::path user_folder(const std::string& variable, const char* under_home);

}  // namespace ortkit::platform
