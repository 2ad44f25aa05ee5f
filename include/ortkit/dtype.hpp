#pragma once

#include <complex>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "ortkit/export.hpp"

namespace ortkit {

/// A tensor's element type, numbered as in ONNX. Types under 8 bits are packed, lowest bits first.
enum class DType {
  undefined = 0,
  float32,
  uint8,
  int8,
  uint16,
  int16,
  int32,
  int64,
  string,
  boolean,
  float16,
  float64,
  uint32,
  uint64,
  complex64,
  complex128,
  bfloat16,
  float8_e4m3fn,
  float8_e4m3fnuz,
  float8_e5m2,
  float8_e5m2fnuz,
  uint4,
  int4,
  float4_e2m1fn,
  float8_e8m0fnu,
  uint2,
  int2,
};

/// NumPy's name for it, such as "float32", "bool" or "str".
ORTKIT_API std::string_view to_string(DType dtype);

/// IEEE half precision. Made from a float by rounding to the nearest, ties to even.
struct ORTKIT_API Float16 {
  std::uint16_t bits = 0;

  Float16() = default;
  explicit Float16(float value);
  operator float() const;
};

/// The upper half of a float. Made from one by rounding to the nearest, ties to even.
struct ORTKIT_API BFloat16 {
  std::uint16_t bits = 0;

  BFloat16() = default;
  explicit BFloat16(float value);
  operator float() const;
};

/// The element type that the C++ type `T` holds. Types without a C++ counterpart are reached as bytes.
template <class T>
inline constexpr DType dtype_of = [] {
  using U = std::remove_cv_t<T>;
  if constexpr (std::is_same_v<U, bool>) {
    return DType::boolean;
  } else if constexpr (std::is_integral_v<U> && std::is_signed_v<U>) {
    return sizeof(U) == 1   ? DType::int8
           : sizeof(U) == 2 ? DType::int16
           : sizeof(U) == 4 ? DType::int32
                            : DType::int64;
  } else if constexpr (std::is_integral_v<U>) {
    return sizeof(U) == 1   ? DType::uint8
           : sizeof(U) == 2 ? DType::uint16
           : sizeof(U) == 4 ? DType::uint32
                            : DType::uint64;
  } else if constexpr (std::is_same_v<U, float>) {
    return DType::float32;
  } else if constexpr (std::is_same_v<U, double>) {
    return DType::float64;
  } else if constexpr (std::is_same_v<U, Float16>) {
    return DType::float16;
  } else if constexpr (std::is_same_v<U, BFloat16>) {
    return DType::bfloat16;
  } else if constexpr (std::is_same_v<U, std::complex<float>>) {
    return DType::complex64;
  } else {
    static_assert(std::is_same_v<U, std::complex<double>>, "not a tensor element type");
    return DType::complex128;
  }
}();

}  // namespace ortkit
