#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ortkit::platform {

enum class Os { gnu_linux, windows, macos };

#if defined(_WIN32)
inline constexpr Os host_os = Os::windows;
#elif defined(__APPLE__)
inline constexpr Os host_os = Os::macos;
#else
inline constexpr Os host_os = Os::gnu_linux;
#endif

/// Nothing if the variable is not set.
std::optional<std::string> get_env(const std::string& name);
void set_env(const std::string& name, const std::string& value);
void unset_env(const std::string& name);
/// The entries of a list such as PATH. Empty ones, which a loader reads as the working directory, are
/// dropped.
std::vector<std::filesystem::path> env_paths(const std::string& name);

std::filesystem::path executable_path();
/// The file that holds ortkit's code: the shared library, or the program that it is linked into.
std::filesystem::path module_path();

/// ortkit's folders for this user, which may not exist yet. Empty if the user has no home.
std::filesystem::path user_cache_folder();
std::filesystem::path user_data_folder();

/// The most memory that this process has had resident.
std::uint64_t peak_memory();
/// What the system could still hand out, if it says.
std::optional<std::uint64_t> available_memory();

}  // namespace ortkit::platform
