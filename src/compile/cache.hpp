#pragma once

#include "session/core.hpp"

namespace ortkit::compile {

/// Whether a session with these options may use a cache.
bool uses_cache(const SessionOptions& options);

/// Loads a model through the cache, compiling it first if need be. Whatever goes wrong with the cache, the
/// source is loaded instead, and the log is told why in a line that starts with "cache: ".
session::Opened open_cached(const session::ModelFile& source, const SessionOptions& options);

}  // namespace ortkit::compile
