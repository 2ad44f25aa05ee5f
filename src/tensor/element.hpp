#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <variant>

#include "ortkit/value.hpp"

/// Single elements of tensors whose type is known only at run time.
namespace ortkit::tensor {

/// An element of any numeric type, exactly. Booleans, and integers other than uint64, load as `int64_t`.
using Number = std::variant<std::int64_t, std::uint64_t, double, std::complex<double>>;

inline bool is_complex(DType dtype) { return dtype == DType::complex64 || dtype == DType::complex128; }

Number load_number(DType dtype, std::span<const std::byte> bytes, std::size_t index);

/// Stores a number, and returns whether it is unharmed. A float may round to the nearest float of a narrower
/// type, but not overflow it. An integer, and anything that becomes one, must stay exact.
bool store_number(DType dtype, std::span<std::byte> bytes, std::size_t index, const Number& number);

/// A new tensor with the same numbers in another type. Throws `input-mismatch`, naming `input`, if one of
/// them would be harmed.
Value convert(const Value& tensor, DType dtype, std::string_view input);

/// The shortest text that reads back as the same element. A string is in quotes.
std::string format_element(const Value& tensor, std::size_t index);

/// The index of the element at `position` in row-major order.
Shape unravel(const Shape& shape, std::size_t position);

/// A one-dimensional tensor of the elements at these positions.
Value gather(const Value& tensor, std::span<const std::size_t> positions);

}  // namespace ortkit::tensor
