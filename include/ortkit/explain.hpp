#pragma once

#include <iosfwd>
#include <string_view>
#include <vector>

#include "ortkit/error.hpp"
#include "ortkit/export.hpp"

namespace ortkit {

/// The root cause in a log from any program that uses ONNX Runtime, TensorRT or Paddle Inference. Empty if
/// nothing is recognised. Where a message has several possible causes, each is a finding, the likeliest
/// first.
///
/// `log` is the bytes as they were saved, UTF-16 included. Nothing else is read, so the log may come from
/// another machine. The findings hold no control characters. Any thread may call this.
ORTKIT_API std::vector<Finding> explain(std::string_view log);

/// The same for a stream of any length, which is read to its end in bounded memory. Open a file in binary
/// mode. Throws `file-invalid` if reading fails.
ORTKIT_API std::vector<Finding> explain(std::istream& log);

}  // namespace ortkit
