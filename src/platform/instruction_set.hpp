#pragma once

#include <string>

namespace ortkit::platform {

/// This CPU's architecture, and those of its extensions that decide how ONNX Runtime lays out and quantises
/// weights, such as "x86_64 avx avx2 fma". Compiled models record this text and are stale if it differs, so
/// it never changes: a further extension needs a fact of its own in compile/machine.cpp.
const std::string& instruction_set();

}  // namespace ortkit::platform
