#include "runtime/values.hpp"

#include <algorithm>
#include <vector>

#include "tensor/dtype.hpp"
#include "tensor/shape.hpp"

namespace ortkit::runtime {
namespace {

Handle<OrtValue> strings_to_ort(const Runtime& ort, const Value& value) {
  auto result = ort.make(ort->ReleaseValue, ort->CreateTensorAsOrtValue, ort.host_allocator(),
                         value.shape().data(), value.shape().size(), ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING);
  std::size_t index = 0;
  for (const std::string& string : value.strings()) {
    // Filled by length, because a string may hold NUL bytes.
    std::ranges::copy(string, ort.get<char*>(ort->GetResizedStringTensorElementBuffer, result.get(), index++,
                                             string.size()));
  }
  return result;
}

Handle<OrtValue> compound_to_ort(const Runtime& ort, std::span<const Value> parts, ONNXType type) {
  if (parts.empty())
    throw Failure(ORT_INVALID_ARGUMENT, "ONNX Runtime's C API cannot make an empty sequence");
  std::vector<Handle<OrtValue>> owned;
  std::vector<const OrtValue*> pointers;
  for (const Value& part : parts) {
    owned.push_back(to_ort(ort, part));
    pointers.push_back(owned.back().get());
  }
  return ort.make(ort->ReleaseValue, ort->CreateValue, pointers.data(), pointers.size(), type);
}

std::vector<std::string> strings_from_ort(const Runtime& ort, const OrtValue* value, std::size_t count) {
  std::vector<std::string> strings(count);
  for (std::size_t i = 0; i < count; ++i) {
    strings[i].resize(ort.get<std::size_t>(ort->GetStringTensorElementLength, value, i));
    ort.check(ort->GetStringTensorElement(value, strings[i].size(), i, strings[i].data()));
  }
  return strings;
}

Value tensor_from_ort(const Runtime& ort, Handle<OrtValue> value) {
  const auto info = ort.make(ort->ReleaseTensorTypeAndShapeInfo, ort->GetTensorTypeAndShape, value.get());
  const auto dtype =
      static_cast<DType>(ort.get<ONNXTensorElementDataType>(ort->GetTensorElementType, info.get()));
  Shape shape(ort.get<std::size_t>(ort->GetDimensionsCount, info.get()));
  ort.check(ort->GetDimensions(info.get(), shape.data(), shape.size()));
  if (dtype == DType::string) {
    std::vector<std::string> strings = strings_from_ort(ort, value.get(), tensor::element_count(shape));
    return Value::from_strings(std::move(strings), std::move(shape));
  }
  const std::span bytes(static_cast<std::byte*>(ort.get<void*>(ort->GetTensorMutableData, value.get())),
                        tensor::byte_count(dtype, shape));
  return Value::view_bytes(dtype, std::move(shape), bytes, std::shared_ptr<OrtValue>(std::move(value)));
}

Value part_from_ort(const Runtime& ort, const OrtValue* whole, std::size_t index) {
  return from_ort(
      ort, ort.make(ort->ReleaseValue, ort->GetValue, whole, static_cast<int>(index), ort.host_allocator()));
}

}  // namespace

Handle<OrtValue> wrap(const Runtime& ort, const OrtMemoryInfo* memory, DType dtype, const Shape& shape,
                      const void* data, std::size_t bytes) {
  return ort.make(ort->ReleaseValue, ort->CreateTensorWithDataAsOrtValue, memory, const_cast<void*>(data),
                  bytes, shape.data(), shape.size(), static_cast<ONNXTensorElementDataType>(dtype));
}

Handle<OrtValue> to_ort(const Runtime& ort, const Value& value) {
  switch (value.kind()) {
    case Kind::tensor:
      if (value.dtype() == DType::string) return strings_to_ort(ort, value);
      return wrap(ort, ort.host_memory(), value.dtype(), value.shape(), value.bytes().data(),
                  value.bytes().size());
    case Kind::sequence:
      return compound_to_ort(ort, value.items(), ONNX_TYPE_SEQUENCE);
    case Kind::map:
      return compound_to_ort(ort, std::vector{value.keys(), value.values()}, ONNX_TYPE_MAP);
    case Kind::none:
      break;
  }
  return nullptr;
}

Value from_ort(const Runtime& ort, Handle<OrtValue> value) {
  if (!value || ort.get<int>(ort->HasValue, value.get()) == 0) return {};
  const auto type = ort.get<ONNXType>(ort->GetValueType, value.get());
  if (type == ONNX_TYPE_TENSOR) return tensor_from_ort(ort, std::move(value));
  if (type == ONNX_TYPE_MAP)
    return Value::map(part_from_ort(ort, value.get(), 0), part_from_ort(ort, value.get(), 1));
  if (type != ONNX_TYPE_SEQUENCE)
    throw Failure(ORT_NOT_IMPLEMENTED, "sparse and opaque outputs are not supported");
  std::vector<Value> items(ort.get<std::size_t>(ort->GetValueCount, value.get()));
  for (std::size_t i = 0; i < items.size(); ++i) items[i] = part_from_ort(ort, value.get(), i);
  return Value::sequence(std::move(items));
}

}  // namespace ortkit::runtime
