#pragma once

#include <optional>
#include <string_view>

namespace ortkit::diagnosis {

/// The opset that brought an operator into ONNX's standard domain. Nothing for any other operator.
std::optional<int> first_opset_with(std::string_view op);

/// Whether ONNX Runtime itself implements this domain, so that no custom library would.
bool is_runtime_domain(std::string_view domain);

}  // namespace ortkit::diagnosis
