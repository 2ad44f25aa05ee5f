#pragma once

#include <cstddef>
#include <span>

#include "ortkit/dtype.hpp"

namespace ortkit::tensor {

/// Bits an element. 0 for strings, and for types that are undefined or newer than ortkit.
std::size_t bit_width(DType dtype);
inline bool is_numeric(DType dtype) { return bit_width(dtype) != 0; }
/// Real floating point, of any width.
bool is_floating(DType dtype);

/// Element `index` of a numeric tensor's bytes. 64-bit integers may round; complex gives the real part.
double element_as_double(DType dtype, std::span<const std::byte> bytes, std::size_t index);

}  // namespace ortkit::tensor
