#pragma once

#include <cstddef>

#include "ortkit/value.hpp"
#include "runtime/runtime.hpp"

/// Conversions between our values and ONNX Runtime's.
namespace ortkit::runtime {

/// The C API numbers element types as ONNX does, but for three.
DType dtype_from_ort(ONNXTensorElementDataType type);
ONNXTensorElementDataType dtype_to_ort(DType dtype);

/// A numeric tensor over memory that the caller keeps alive.
Handle<OrtValue> wrap(const Runtime& ort, const OrtMemoryInfo* memory, DType dtype, const Shape& shape,
                      const void* data, std::size_t bytes);

/// A value to feed. Numeric tensors are borrowed, so `value` must outlive the result. Null for `Kind::none`.
/// An empty sequence has no element type of its own, so it needs `spec`.
Handle<OrtValue> to_ort(const Runtime& ort, const Value& value, const ValueSpec& spec = {});

/// A result in host memory. A numeric tensor is not copied: the value takes it over.
Value from_ort(const Runtime& ort, Handle<OrtValue> value);

}  // namespace ortkit::runtime
