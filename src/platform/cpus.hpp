#pragma once

#include <filesystem>
#include <optional>

namespace ortkit::platform {

/// How many threads can compute at once: the physical cores that this process may use, or fewer if its
/// container's quota is smaller. At least 1.
int usable_cores();

/// The tightest CPU quota on this process's control groups, in cores, as the files under `root` give it.
std::optional<double> cpu_quota(const std::filesystem::path& root = "/");

}  // namespace ortkit::platform
