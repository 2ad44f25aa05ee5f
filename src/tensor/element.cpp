#include "tensor/element.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "ortkit/error.hpp"
#include "tensor/dtype.hpp"
#include "tensor/shape.hpp"

namespace ortkit::tensor {
namespace {

template <class T>
T load_as(std::span<const std::byte> bytes, std::size_t index) {
  T element{};
  std::memcpy(static_cast<void*>(&element), &bytes[index * sizeof(T)], sizeof(T));
  return element;
}

template <class T>
void store_as(std::span<std::byte> bytes, std::size_t index, T element) {
  std::memcpy(&bytes[index * sizeof(T)], &element, sizeof(T));
}

// Stores the low `width` bits of `bits`.
void store_bits(std::span<std::byte> bytes, std::size_t index, std::size_t width, std::uint64_t bits) {
  if (width >= 8) {
    std::memcpy(&bytes[index * width / 8], &bits, width / 8);
    return;
  }
  const std::size_t shift = index * width % 8;
  const auto mask = static_cast<std::byte>(((1U << width) - 1) << shift);
  std::byte& target = bytes[index * width / 8];
  target = (target & ~mask) | (static_cast<std::byte>(bits << shift) & mask);
}

// Every value of a float of at most 8 bits.
class SmallFloats {
 public:
  static const SmallFloats& of(DType dtype) {
    static const std::array all{SmallFloats(DType::float8_e4m3fn), SmallFloats(DType::float8_e4m3fnuz),
                                SmallFloats(DType::float8_e5m2),   SmallFloats(DType::float8_e5m2fnuz),
                                SmallFloats(DType::float4_e2m1fn), SmallFloats(DType::float8_e8m0fnu)};
    return *std::ranges::find(all, dtype, &SmallFloats::dtype_);
  }

  // The bits of the nearest value, ties to even. Nothing if `real` is outside the type's range.
  std::optional<unsigned> nearest(double real) const {
    if (std::isnan(real)) return nan_;
    const auto above = std::ranges::lower_bound(sorted_, real, {}, &Entry::first);
    if (above == sorted_.end()) return std::nullopt;
    if (above->first == real) return real == 0 && std::signbit(real) ? minus_zero_ : above->second;
    if (above == sorted_.begin()) return std::nullopt;
    const auto below = std::prev(above);
    const double up = above->first - real;
    const double down = real - below->first;
    if (std::isinf(up) || std::isinf(down)) return std::nullopt;
    return up < down || (up == down && above->second % 2 == 0) ? above->second : below->second;
  }

 private:
  using Entry = std::pair<double, unsigned>;

  explicit SmallFloats(DType dtype) : dtype_(dtype) {
    for (unsigned bits = 0; bits < 1U << bit_width(dtype); ++bits) {
      const auto byte = static_cast<std::byte>(bits);
      const double real = element_as_double(dtype, {&byte, 1}, 0);
      if (std::isnan(real)) {
        nan_ = nan_.value_or(bits);
      } else if (real == 0 && std::signbit(real)) {
        minus_zero_ = bits;
      } else {
        sorted_.emplace_back(real, bits);
      }
    }
    std::ranges::sort(sorted_);
  }

  DType dtype_;
  std::vector<Entry> sorted_;
  std::optional<unsigned> nan_;
  unsigned minus_zero_ = 0;
};

// Rounds to the nearest, and returns whether `real` was within the type's range.
bool store_real(DType dtype, std::span<std::byte> bytes, std::size_t index, double real) {
  const auto narrow = [&](auto element) {
    store_as(bytes, index, element);
    return std::isinf(static_cast<double>(element)) == std::isinf(real);
  };
  if (dtype == DType::float64) return narrow(real);
  if (dtype == DType::float32) return narrow(static_cast<float>(real));
  if (dtype == DType::float16) return narrow(Float16(static_cast<float>(real)));
  if (dtype == DType::bfloat16) return narrow(BFloat16(static_cast<float>(real)));
  const std::optional<unsigned> bits = SmallFloats::of(dtype).nearest(real);
  if (bits) store_bits(bytes, index, bit_width(dtype), *bits);
  return bits.has_value();
}

// An integer of either sign, with the full range of both.
struct Whole {
  bool negative = false;
  std::uint64_t magnitude = 0;

  bool operator==(const Whole&) const = default;
};

std::complex<double> as_complex(const Number& number) {
  if (const auto* real = std::get_if<double>(&number)) return *real;
  if (const auto* integer = std::get_if<std::int64_t>(&number)) return static_cast<double>(*integer);
  if (const auto* natural = std::get_if<std::uint64_t>(&number)) return static_cast<double>(*natural);
  return std::get<std::complex<double>>(number);
}

std::optional<Whole> as_whole(const Number& number) {
  if (const auto* natural = std::get_if<std::uint64_t>(&number)) return Whole{false, *natural};
  if (const auto* integer = std::get_if<std::int64_t>(&number)) {
    const auto bits = static_cast<std::uint64_t>(*integer);
    return Whole{*integer < 0, *integer < 0 ? 0 - bits : bits};
  }
  const std::complex<double> value = as_complex(number);
  const double magnitude = std::abs(value.real());
  if (value.imag() != 0 || magnitude != std::floor(magnitude) || magnitude >= 0x1p64) return std::nullopt;
  return Whole{value.real() < 0, static_cast<std::uint64_t>(magnitude)};
}

bool store_whole(DType dtype, std::span<std::byte> bytes, std::size_t index, Whole whole) {
  const std::size_t width = bit_width(dtype);
  const bool is_signed = to_string(dtype).starts_with("int");
  const std::uint64_t largest = dtype == DType::boolean ? 1
                                                        : std::numeric_limits<std::uint64_t>::max() >>
                                                              (64 - width + (is_signed ? 1 : 0));
  if (whole.negative ? !is_signed || whole.magnitude > largest + 1 : whole.magnitude > largest) return false;
  store_bits(bytes, index, width, whole.negative ? 0 - whole.magnitude : whole.magnitude);
  return true;
}

}  // namespace

Number load_number(DType dtype, std::span<const std::byte> bytes, std::size_t index) {
  switch (dtype) {
    case DType::int64:
      return load_as<std::int64_t>(bytes, index);
    case DType::uint64:
      return load_as<std::uint64_t>(bytes, index);
    case DType::boolean:
      return std::int64_t{bytes[index] != std::byte{0} ? 1 : 0};
    case DType::complex64:
      return std::complex<double>(load_as<std::complex<float>>(bytes, index));
    case DType::complex128:
      return load_as<std::complex<double>>(bytes, index);
    default:
      break;
  }
  const double real = element_as_double(dtype, bytes, index);
  return is_floating(dtype) ? Number(real) : Number(static_cast<std::int64_t>(real));
}

bool store_number(DType dtype, std::span<std::byte> bytes, std::size_t index, const Number& number) {
  if (!is_floating(dtype) && !is_complex(dtype)) {
    const std::optional<Whole> whole = as_whole(number);
    return whole && store_whole(dtype, bytes, index, *whole);
  }
  const std::complex<double> value = as_complex(number);
  const DType part = dtype == DType::complex64 ? DType::float32 : DType::float64;
  const bool in_range = is_complex(dtype)
                            ? store_real(part, bytes, 2 * index, value.real()) &&
                                  store_real(part, bytes, 2 * index + 1, value.imag())
                            : value.imag() == 0 && store_real(dtype, bytes, index, value.real());
  const bool may_round =
      std::holds_alternative<double>(number) || std::holds_alternative<std::complex<double>>(number);
  return in_range && (may_round || as_whole(load_number(dtype, bytes, index)) == as_whole(number));
}

Value convert(const Value& tensor, DType dtype, std::string_view input) {
  const DType from = tensor.dtype();
  const std::span<const std::byte> source = tensor.bytes();
  Value result = Value::zeros(dtype, tensor.shape());
  const std::span<std::byte> target = result.mutable_bytes();
  for (std::size_t i = 0, count = tensor.size(); i < count; ++i) {
    if (store_number(dtype, target, i, load_number(from, source, i))) continue;
    throw Error(
        {.code = Code::input_mismatch,
         .subject = std::string(input),
         .summary = fmt::format("input '{}' must be {}, but is {} and holds {} at {}, which does not fit",
                                input, to_string(dtype), to_string(from), format_element(tensor, i),
                                format_shape(unravel(tensor.shape(), i))),
         .fix = {fmt::format("save the values as {}", to_string(dtype))}});
  }
  return result;
}

std::string format_element(const Value& tensor, std::size_t index) {
  const DType dtype = tensor.dtype();
  if (dtype == DType::string) return fmt::format("'{}'", tensor.strings()[index]);
  const Number number = load_number(dtype, tensor.bytes(), index);
  if (const auto* natural = std::get_if<std::uint64_t>(&number)) return std::to_string(*natural);
  if (const auto* integer = std::get_if<std::int64_t>(&number)) {
    if (dtype == DType::boolean) return *integer != 0 ? "true" : "false";
    return std::to_string(*integer);
  }
  const bool wide = dtype == DType::float64 || dtype == DType::complex128;
  const auto shortest = [&](double real) {
    return wide ? fmt::format("{}", real) : fmt::format("{}", static_cast<float>(real));
  };
  const std::complex<double> value = as_complex(number);
  if (!is_complex(dtype)) return shortest(value.real());
  return fmt::format("{}{}{}j", shortest(value.real()), std::signbit(value.imag()) ? "" : "+",
                     shortest(value.imag()));
}

Shape unravel(const Shape& shape, std::size_t position) {
  Shape index(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    const auto size = static_cast<std::size_t>(shape[axis]);
    index[axis] = static_cast<std::int64_t>(position % size);
    position /= size;
  }
  return index;
}

Value gather(const Value& tensor, std::span<const std::size_t> positions) {
  Shape shape{static_cast<std::int64_t>(positions.size())};
  const DType dtype = tensor.dtype();
  if (dtype == DType::string) {
    std::vector<std::string> strings;
    strings.reserve(positions.size());
    for (const std::size_t position : positions) strings.push_back(tensor.strings()[position]);
    return Value::from_strings(std::move(strings), std::move(shape));
  }
  Value result = Value::zeros(dtype, std::move(shape));
  for (std::size_t i = 0; i < positions.size(); ++i) {
    store_number(dtype, result.mutable_bytes(), i, load_number(dtype, tensor.bytes(), positions[i]));
  }
  return result;
}

}  // namespace ortkit::tensor
