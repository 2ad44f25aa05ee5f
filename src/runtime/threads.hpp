#pragma once

namespace ortkit::runtime {

/// ONNX Runtime waits for ever if the system refuses one of a pool's threads, so this tries `count` of them
/// first. Throws `limit-exceeded` about `option`.
void require_threads(int count, const char* option);

}  // namespace ortkit::runtime
