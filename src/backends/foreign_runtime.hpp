#pragma once

#include <string_view>

#include "runtime/runtime.hpp"

namespace ortkit::backends {

/// Throws `runtime-conflict` if `provider` would talk to a copy of ONNX Runtime that ortkit did not load,
/// such as the one inside Python's onnxruntime module. Call it before each attachment of a bridged provider.
void refuse_foreign_bridge(const runtime::Runtime& ort, std::string_view provider);

}  // namespace ortkit::backends
