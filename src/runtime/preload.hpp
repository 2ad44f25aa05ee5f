#pragma once

#include <filesystem>
#include <span>

#include "ortkit/options.hpp"
#include "runtime/runtime.hpp"

namespace ortkit::runtime {

/// `Runtime::load`, after whatever the library needs from search folders and packages. A file that would
/// crash the loader is not opened. Throws `Error`, with all that the machine's files show.
Runtime& load_runtime(const std::filesystem::path& library, const SessionOptions& options);

/// Opens libraries by their full paths, and reports each to the options' log. One that does not open is left
/// for whoever needs it to fail on, unless its own start-up code refuses: that throws.
void preload(std::span<const std::filesystem::path> libraries, const SessionOptions& options);

}  // namespace ortkit::runtime
