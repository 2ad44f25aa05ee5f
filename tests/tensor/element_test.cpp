#include "tensor/element.hpp"

#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <limits>
#include <string>

#include "support/findings.hpp"
#include "tensor/dtype.hpp"

namespace ortkit::tensor {
namespace {

// What a number reads back as, or "harmed".
std::string stored_as(DType dtype, const Number& number) {
  const Value value = Value::zeros(dtype, {2});
  return store_number(dtype, value.mutable_bytes(), 1, number) ? format_element(value, 1) : "harmed";
}

TEST(Element, IntegersFitExactlyOrNotAtAll) {
  EXPECT_EQ(stored_as(DType::int4, std::int64_t{-8}), "-8");
  EXPECT_EQ(stored_as(DType::int4, std::int64_t{8}), "harmed");
  EXPECT_EQ(stored_as(DType::uint8, std::int64_t{-1}), "harmed");
  EXPECT_EQ(stored_as(DType::boolean, 2.0), "harmed");
  EXPECT_EQ(stored_as(DType::int32, 1.5), "harmed");
  EXPECT_EQ(stored_as(DType::int32, std::nan("")), "harmed");
  EXPECT_EQ(stored_as(DType::int64, -0x1p63), "-9223372036854775808");
  EXPECT_EQ(stored_as(DType::int64, 0x1p63), "harmed");
  EXPECT_EQ(stored_as(DType::uint64, std::numeric_limits<std::uint64_t>::max()), "18446744073709551615");
  EXPECT_EQ(stored_as(DType::float32, std::int64_t{16777217}), "harmed");
}

TEST(Element, FloatsRoundButDoNotOverflow) {
  EXPECT_EQ(stored_as(DType::float32, 0.1), "0.1");
  EXPECT_EQ(stored_as(DType::float32, 1e39), "harmed");
  EXPECT_EQ(stored_as(DType::float16, 65520.0), "harmed");
  EXPECT_EQ(stored_as(DType::float16, -std::numeric_limits<double>::infinity()), "-inf");
  EXPECT_EQ(stored_as(DType::float8_e4m3fn, 17.0), "16");  // a tie, to the even one
  EXPECT_EQ(stored_as(DType::float8_e4m3fn, 19.0), "20");
  EXPECT_EQ(stored_as(DType::float8_e5m2, 1e6), "harmed");
  EXPECT_EQ(stored_as(DType::float32, std::complex(1.0, 1.0)), "harmed");
}

TEST(Element, EverySmallFloatSurvivesFloat32) {
  std::array<std::byte, 256> patterns{};
  for (std::size_t i = 0; i < patterns.size(); ++i) patterns[i] = static_cast<std::byte>(i);
  for (const DType dtype : {DType::float8_e4m3fn, DType::float8_e4m3fnuz, DType::float8_e5m2,
                            DType::float8_e5m2fnuz, DType::float8_e8m0fnu, DType::float4_e2m1fn}) {
    const Value all = Value::view_bytes(dtype, {static_cast<std::int64_t>(2048 / bit_width(dtype))},
                                        std::as_bytes(std::span(patterns)));
    const Value back = convert(convert(all, DType::float32, "x"), dtype, "x");
    for (std::size_t i = 0; i < all.size(); ++i) ASSERT_EQ(format_element(back, i), format_element(all, i));
  }
}

}  // namespace
}  // namespace ortkit::tensor
