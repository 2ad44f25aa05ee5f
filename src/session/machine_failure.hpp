#pragma once

#include <vector>

#include "ortkit/error.hpp"
#include "ortkit/options.hpp"
#include "runtime/runtime.hpp"

/// Looks at the machine when a runtime or a backend does not load.
namespace ortkit::session {

/// Finds and loads the runtime for a list of backends that starts with `first`. Throws `Error`.
runtime::Runtime& runtime_for(const Backend& first, const SessionOptions& options);

/// Why a backend could not be attached. Never empty. A refused option is the caller's fault, not the
/// machine's.
std::vector<Finding> attach_findings(const runtime::Failure& failure, const Backend& backend,
                                     const runtime::Runtime& ort, const SessionOptions& options);

}  // namespace ortkit::session
