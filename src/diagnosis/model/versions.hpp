#pragma once

#include <cstdint>
#include <string_view>

namespace ortkit::diagnosis {

/// The first ONNX Runtime release, such as "1.18", that reads models of this IR version and this opset of the
/// standard domain. Empty if no release that we know of does.
std::string_view first_reader_of(std::int64_t ir_version, std::int64_t opset);
std::string_view newest_known_release();

}  // namespace ortkit::diagnosis
