#pragma once

#include <string>

namespace ortkit::platform {

/// This CPU's architecture, and those of its extensions that decide how ONNX Runtime lays out and quantises
/// weights, such as "x86_64 avx avx2 fma".
const std::string& instruction_set();

}  // namespace ortkit::platform
