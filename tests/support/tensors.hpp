#pragma once

#include <span>
#include <vector>

#include "ortkit/value.hpp"

namespace ortkit::test {

/// A one-dimensional tensor of these elements.
template <class T = float>
Value vector_of(const std::vector<std::type_identity_t<T>>& elements) {
  return Value::copy(elements, {std::ssize(elements)});
}

/// A float tensor of `start`, `start + 1` and so on.
inline Value ramp(const Shape& shape, float start = 0) {
  Value value = Value::zeros(DType::float32, shape);
  for (float& element : value.mutable_data<float>()) element = start++;
  return value;
}

/// A copy that GoogleTest can compare and print.
template <class T = float>
std::vector<T> elements(const Value& value) {
  return {value.data<T>().begin(), value.data<T>().end()};
}
template <class T>
std::vector<std::remove_const_t<T>> elements(std::span<T> span) {
  return {span.begin(), span.end()};
}

}  // namespace ortkit::test
