#include "tensor/compare.hpp"

#include <gmock/gmock.h>

#include <complex>
#include <cstdint>
#include <limits>
#include <vector>

#include "support/findings.hpp"

namespace ortkit::tensor {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

template <class T>
Value row_of(const std::vector<T>& elements) {
  return Value::copy(elements, {static_cast<std::int64_t>(elements.size())});
}

TEST(Compare, FindsTheLargestErrorsAndWhereTheyAre) {
  const Value reference = Value::copy(std::vector<float>{1000, 0, 1, 0.25}, {2, 2});
  const Value actual = Value::copy(std::vector<float>{1000.5, 0.125, 1, 0.5}, {2, 2});
  const Comparison result = compare(actual, reference);
  EXPECT_EQ(result.elements, 4U);
  EXPECT_EQ(result.mismatched, 2U);
  EXPECT_EQ(result.largest_absolute->error, 0.5);
  EXPECT_THAT(result.largest_absolute->index, ElementsAre(0, 0));
  EXPECT_EQ(result.largest_relative->error, 1);
  EXPECT_THAT(result.largest_relative->index, ElementsAre(1, 1));

  const Finding finding = mismatch_finding("y", result, {});
  EXPECT_EQ(finding.code, Code::output_mismatch);
  EXPECT_THAT(finding.summary, HasSubstr("2 of 4"));
  EXPECT_EQ(finding.evidence.front(), "first at [0, 1]: 0.125, where the reference has 0");
}

TEST(Compare, TheToleranceIsInclusiveAndScalesWithTheReference) {
  EXPECT_TRUE(compare(row_of<double>({3.25}), row_of<double>({2}), {0.5, 0.25}).agrees());
  EXPECT_TRUE(compare(row_of<double>({1}), row_of<double>({2}), {0.5, 0}).agrees());
  EXPECT_FALSE(compare(row_of<double>({2}), row_of<double>({1}), {0.5, 0}).agrees());
}

TEST(Compare, NoToleranceCoversANanOrAnInfinityOnOneSide) {
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  constexpr float inf = std::numeric_limits<float>::infinity();
  const Comparison result = compare(row_of<float>({nan, inf, nan, inf, -inf, 1, 1}),
                                    row_of<float>({-nan, inf, 1, 1, inf, nan, inf}), {1e30, 1e30});
  EXPECT_EQ(result.mismatched, 5U);
  EXPECT_EQ(result.nans, 1U);
  EXPECT_EQ(result.infinities, 2U);
  EXPECT_FALSE(result.largest_absolute);
}

TEST(Compare, IntegersAreExactAndTakeOnlyTheAbsoluteTolerance) {
  constexpr auto top = std::numeric_limits<std::int64_t>::max();
  const Value one_less = row_of<std::int64_t>({top - 1});
  EXPECT_EQ(compare(one_less, row_of<std::int64_t>({top})).largest_absolute->error, 1);
  EXPECT_FALSE(compare(one_less, row_of<std::int64_t>({top})).agrees());
  EXPECT_TRUE(compare(one_less, row_of<std::int64_t>({top}), {0, 1}).agrees());
  EXPECT_EQ(compare(one_less, row_of<std::int64_t>({-top})).largest_absolute->error, 0x1p64);
  EXPECT_FALSE(compare(row_of<std::uint64_t>({~0ULL}), row_of<std::uint64_t>({~0ULL - 1})).agrees());
}

TEST(Compare, SeesImaginaryPartsAndStringsButNotPadding) {
  using Complex = std::complex<float>;
  EXPECT_EQ(compare(row_of<Complex>({{1, 2}}), row_of<Complex>({{1, 5}})).largest_absolute->error, 3);
  const Comparison words =
      compare(Value::from_strings({"a", "b"}, {2}), Value::from_strings({"a", "c"}, {2}));
  EXPECT_EQ(words.first_mismatch->actual, "'b'");
  const std::byte clean[] = {std::byte{0x03}};
  const std::byte padded[] = {std::byte{0xf3}};
  EXPECT_TRUE(compare(Value::view_bytes(DType::int4, {1}, clean), Value::view_bytes(DType::int4, {1}, padded))
                  .agrees());
}

TEST(Compare, NamesDifferencesOfKindTypeAndShape) {
  const Value two = Value::zeros(DType::float32, {2});
  EXPECT_EQ(compare(two, Value::zeros(DType::float32, {1, 2})).structure,
            "is float32[2], but the reference is float32[1, 2]");
  EXPECT_FALSE(compare(two, Value::zeros(DType::int32, {2})).agrees());
  EXPECT_FALSE(compare(two, Value()).agrees());
  EXPECT_TRUE(compare(Value(), Value()).agrees());
  EXPECT_THAT(compare(Value::sequence({two, two}), Value::sequence({two, Value()})).structure,
              HasSubstr("item [1]"));
}

TEST(Compare, MatchesMapsByKey) {
  const auto scores = [](std::vector<std::string> keys, const std::vector<float>& values) {
    return Value::sequence({Value::map(Value::from_strings(std::move(keys), {2}), row_of(values))});
  };
  const Value reference = scores({"cat", "dog"}, {1, 2});
  EXPECT_TRUE(compare(scores({"dog", "cat"}, {2, 1}), reference).agrees());
  EXPECT_EQ(format_place(*compare(scores({"dog", "cat"}, {3, 1}), reference).first_mismatch), "[0]['dog']");
  EXPECT_THAT(compare(scores({"cat", "cow"}, {1, 2}), reference).structure, HasSubstr("key 'dog'"));
}

}  // namespace
}  // namespace ortkit::tensor
