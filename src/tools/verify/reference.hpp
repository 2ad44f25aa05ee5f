#pragma once

#include "ortkit/options.hpp"
#include "ortkit/session.hpp"
#include "ortkit/value.hpp"
#include "tensor/compare.hpp"

/// Running a reference beside a model. It may be another file, such as the float32 original of a float16
/// model.
namespace ortkit::tools {

/// The options that a reference runs with: the CPU with optimisation off, on the runtime that `options`
/// chooses.
SessionOptions reference_options(const SessionOptions& options);

/// Those of `values` that the model takes, with floats at the width that it declares.
Values adapt_inputs(const Values& values, const Session& session);

/// Like `tensor::compare`, but two float tensors of different widths are compared by value.
tensor::Comparison compare_by_value(const Value& actual, const Value& reference,
                                    const tensor::Tolerance& tolerance);

}  // namespace ortkit::tools
