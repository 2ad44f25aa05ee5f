#pragma once

#include <filesystem>

#include "ortkit/error.hpp"
#include "platform/library.hpp"

namespace ortkit::runtime {

/// Windows' number for a library whose own start-up code failed.
inline constexpr int failed_to_start = 1114;

/// What the loader's refusal alone says. A look at the files usually says more.
Finding load_failure(const std::filesystem::path& path, const platform::Library& library);

}  // namespace ortkit::runtime
