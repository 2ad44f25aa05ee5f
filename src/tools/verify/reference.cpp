#include "tools/verify/reference.hpp"

#include "tensor/by_name.hpp"
#include "tensor/dtype.hpp"
#include "tensor/element.hpp"

namespace ortkit::tools {
namespace {

bool differs_in_width(const Value& value, DType dtype) {
  return value.kind() == Kind::tensor && value.dtype() != dtype && tensor::is_floating(value.dtype()) &&
         tensor::is_floating(dtype);
}

}  // namespace

SessionOptions reference_options(const SessionOptions& options) {
  return {.threads = options.threads,
          .optimization = Optimization::none,
          .dimensions = options.dimensions,
          .runtime = options.runtime,
          .search = options.search,
          .preload = options.preload,
          .log = options.log,
          .log_level = options.log_level,
          .operator_libraries = options.operator_libraries};
}

Values adapt_inputs(const Values& values, const Session& session) {
  const tensor::ByName given(values);
  Values adapted;
  for (const std::vector<ValueSpec>* inputs : {&session.inputs(), &session.overridable()}) {
    for (const ValueSpec& input : *inputs) {
      const Value* value = given.find(input.name);
      if (value == nullptr) continue;
      adapted.add(input.name, differs_in_width(*value, input.dtype)
                                  ? tensor::convert(*value, input.dtype, input.name)
                                  : *value);
    }
  }
  return adapted;
}

tensor::Comparison compare_by_value(const Value& actual, const Value& reference,
                                    const tensor::Tolerance& tolerance) {
  if (reference.kind() != Kind::tensor || !differs_in_width(actual, reference.dtype()) ||
      actual.shape() != reference.shape()) {
    return tensor::compare(actual, reference, tolerance);
  }
  const DType wide = actual.dtype() == DType::float64 || reference.dtype() == DType::float64 ? DType::float64
                                                                                             : DType::float32;
  return tensor::compare(tensor::convert(actual, wide, "actual"),
                         tensor::convert(reference, wide, "reference"), tolerance);
}

}  // namespace ortkit::tools
