#pragma once

#include <filesystem>

/// `ortkit::fs` is `std::filesystem`, except that on Windows its operations are ours. The standard libraries'
/// own stop at 260 characters there, and MinGW's know neither links nor network shares.
#ifdef _WIN32
#include "platform/windows/filesystem.hpp"
#else
namespace ortkit {
namespace fs = std::filesystem;
}
#endif

namespace ortkit::platform {

/// The path to hand to a stream or to another library: on Windows, a long one in the form that has no limit.
#ifdef _WIN32
std::filesystem::path system_path(const std::filesystem::path& path);
#else
inline std::filesystem::path system_path(std::filesystem::path path) { return path; }
#endif

}  // namespace ortkit::platform
