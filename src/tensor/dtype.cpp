#include "tensor/dtype.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace ortkit {
namespace {

using Decoder = double (*)(const std::byte* bytes, std::size_t index);

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

template <class T, std::size_t stride = sizeof(T)>
double decode(const std::byte* bytes, std::size_t index) {
  T element{};
  std::memcpy(static_cast<void*>(&element), bytes + index * stride, sizeof(T));
  return static_cast<double>(element);
}

template <unsigned width>
unsigned packed_bits(const std::byte* bytes, std::size_t index) {
  return std::to_integer<unsigned>(bytes[index * width / 8]) >> (index * width % 8) & ((1U << width) - 1);
}

template <unsigned width, bool is_signed>
double decode_packed(const std::byte* bytes, std::size_t index) {
  const int value = static_cast<int>(packed_bits<width>(bytes, index));
  return is_signed && value >= 1 << (width - 1) ? value - (1 << width) : value;
}

// Which bit patterns of a small float are not finite numbers.
enum class Specials { none, ieee, all_ones_is_nan, minus_zero_is_nan };

template <unsigned exponent_bits, unsigned mantissa_bits, int bias, Specials specials>
double small_float(unsigned bits) {
  constexpr unsigned sign_bit = 1U << (exponent_bits + mantissa_bits);
  const unsigned exponent = (bits & (sign_bit - 1)) >> mantissa_bits;
  const unsigned mantissa = bits & ((1U << mantissa_bits) - 1);
  const double sign = (bits & sign_bit) != 0 ? -1 : 1;
  if (specials == Specials::minus_zero_is_nan && bits == sign_bit) return not_a_number;
  if (specials == Specials::all_ones_is_nan && (bits & (sign_bit - 1)) == sign_bit - 1) return not_a_number;
  if (specials == Specials::ieee && exponent == (1U << exponent_bits) - 1) {
    return mantissa == 0 ? sign * std::numeric_limits<double>::infinity() : not_a_number;
  }
  const unsigned significand = exponent == 0 ? mantissa : mantissa | 1U << mantissa_bits;
  return sign * std::ldexp(significand, static_cast<int>(std::max(exponent, 1U) - mantissa_bits) - bias);
}

template <unsigned exponent_bits, unsigned mantissa_bits, int bias, Specials specials>
double decode_small(const std::byte* bytes, std::size_t index) {
  return small_float<exponent_bits, mantissa_bits, bias, specials>(
      packed_bits<1 + exponent_bits + mantissa_bits>(bytes, index));
}

double decode_power_of_two(const std::byte* bytes, std::size_t index) {
  const int exponent = std::to_integer<int>(bytes[index]);
  return exponent == 255 ? not_a_number : std::ldexp(1.0, exponent - 127);
}

struct Traits {
  std::string_view name;
  std::size_t bits = 0;
  Decoder decoder = nullptr;
};

// Indexed by DType.
constexpr Traits dtype_traits[] = {
    {"undefined"},
    {"float32", 32, decode<float>},
    {"uint8", 8, decode<std::uint8_t>},
    {"int8", 8, decode<std::int8_t>},
    {"uint16", 16, decode<std::uint16_t>},
    {"int16", 16, decode<std::int16_t>},
    {"int32", 32, decode<std::int32_t>},
    {"int64", 64, decode<std::int64_t>},
    {"str"},
    {"bool", 8, decode<std::uint8_t>},
    {"float16", 16, decode<Float16>},
    {"float64", 64, decode<double>},
    {"uint32", 32, decode<std::uint32_t>},
    {"uint64", 64, decode<std::uint64_t>},
    {"complex64", 64, decode<float, 8>},
    {"complex128", 128, decode<double, 16>},
    {"bfloat16", 16, decode<BFloat16>},
    {"float8_e4m3fn", 8, decode_small<4, 3, 7, Specials::all_ones_is_nan>},
    {"float8_e4m3fnuz", 8, decode_small<4, 3, 8, Specials::minus_zero_is_nan>},
    {"float8_e5m2", 8, decode_small<5, 2, 15, Specials::ieee>},
    {"float8_e5m2fnuz", 8, decode_small<5, 2, 16, Specials::minus_zero_is_nan>},
    {"uint4", 4, decode_packed<4, false>},
    {"int4", 4, decode_packed<4, true>},
    {"float4_e2m1fn", 4, decode_small<2, 1, 1, Specials::none>},
    {"float8_e8m0fnu", 8, decode_power_of_two},
    {"uint2", 2, decode_packed<2, false>},
    {"int2", 2, decode_packed<2, true>},
};

const Traits& traits(DType dtype) {
  const auto index = static_cast<std::size_t>(dtype);
  return dtype_traits[index < std::size(dtype_traits) ? index : 0];
}

// Drops the low `count` bits, rounding to the nearest and ties to even.
std::uint32_t round_shift(std::uint32_t bits, unsigned count) {
  return (bits + (1U << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

}  // namespace

Float16::Float16(float value) {
  const auto word = std::bit_cast<std::uint32_t>(value);
  const float magnitude = std::fabs(value);
  std::uint32_t half = 0;
  if (std::isnan(value)) {
    half = 0x7e00;
  } else if (magnitude >= 65520.0F) {
    half = 0x7c00;
  } else if (magnitude < 0x1p-14F) {
    half = static_cast<std::uint32_t>(std::nearbyint(magnitude * 0x1p24F));
  } else {
    half = round_shift((word & 0x7fffffff) - ((127U - 15) << 23), 13);
  }
  bits = static_cast<std::uint16_t>((word >> 16 & 0x8000) | half);
}

Float16::operator float() const { return static_cast<float>(small_float<5, 10, 15, Specials::ieee>(bits)); }

BFloat16::BFloat16(float value) {
  const auto word = std::bit_cast<std::uint32_t>(value);
  bits = static_cast<std::uint16_t>(std::isnan(value) ? word >> 16 | 0x40 : round_shift(word, 16));
}

BFloat16::operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

std::string_view to_string(DType dtype) { return traits(dtype).name; }

namespace tensor {

std::size_t bit_width(DType dtype) { return traits(dtype).bits; }

bool is_floating(DType dtype) { return to_string(dtype).starts_with("float") || dtype == DType::bfloat16; }

double element_as_double(DType dtype, std::span<const std::byte> bytes, std::size_t index) {
  return traits(dtype).decoder(bytes.data(), index);
}

}  // namespace tensor
}  // namespace ortkit
