#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <limits>

#include "ortkit/dtype.hpp"

namespace ortkit::test {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

template <class Half>
float with_bits(unsigned bits) {
  return std::bit_cast<Half>(static_cast<std::uint16_t>(bits));
}

// Every finite value comes back as itself, and whatever lies between two goes to the nearer or the even one.
template <class Half>
void expect_nearest_or_even(unsigned largest) {
  for (unsigned bits = 0; bits < largest; ++bits) {
    const float low = with_bits<Half>(bits);
    const float middle = low + (with_bits<Half>(bits + 1) - low) / 2;
    ASSERT_EQ(Half(low).bits, bits);
    ASSERT_EQ(Half(-low).bits, bits | 0x8000);
    ASSERT_EQ(Half(std::nextafter(middle, 0.0F)).bits, bits);
    ASSERT_EQ(Half(middle).bits, bits + bits % 2);
    ASSERT_EQ(Half(std::nextafter(middle, infinity)).bits, bits + 1);
  }
}

TEST(HalfPrecision, HasTheStandardsValues) {
  EXPECT_EQ(with_bits<Float16>(0x3c00), 1);
  EXPECT_EQ(with_bits<Float16>(0xc100), -2.5F);
  EXPECT_EQ(with_bits<Float16>(0x0001), 0x1p-24F);
  EXPECT_EQ(with_bits<Float16>(0x7bff), 65504);
  EXPECT_EQ(with_bits<BFloat16>(0x3f80), 1);
  EXPECT_EQ(with_bits<BFloat16>(0xc020), -2.5F);
}

TEST(HalfPrecision, RoundsToTheNearestAndTiesToEven) {
  expect_nearest_or_even<Float16>(0x7bff);
  expect_nearest_or_even<BFloat16>(0x7f7f);
}

TEST(HalfPrecision, OverflowsToInfinity) {
  EXPECT_EQ(Float16(65519.0F), 65504);
  EXPECT_EQ(Float16(65520.0F), infinity);
  EXPECT_EQ(Float16(-infinity), -infinity);
  EXPECT_EQ(BFloat16(std::numeric_limits<float>::max()), infinity);
}

TEST(HalfPrecision, KeepsEveryNanANan) {
  for (const std::uint32_t bits : {0x7f800001U, 0x7fc00000U, 0xffffffffU}) {
    EXPECT_TRUE(std::isnan(static_cast<float>(Float16(std::bit_cast<float>(bits)))));
    EXPECT_TRUE(std::isnan(static_cast<float>(BFloat16(std::bit_cast<float>(bits)))));
  }
}

}  // namespace
}  // namespace ortkit::test
