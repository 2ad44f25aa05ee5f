#pragma once

#include <cstdint>
#include <string_view>

namespace ortkit::diagnosis {

/// The first ONNX Runtime release that reads models of this IR version, or of this opset of the standard
/// domain, such as "1.18". Empty if no release that we know of does.
std::string_view first_reader_of_ir(std::int64_t ir_version);
std::string_view first_reader_of_opset(std::int64_t opset);

}  // namespace ortkit::diagnosis
