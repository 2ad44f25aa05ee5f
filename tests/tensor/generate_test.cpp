#include "tensor/generate.hpp"

#include <gmock/gmock.h>

#include <cstdint>
#include <vector>

#include "support/findings.hpp"
#include "tensor/compare.hpp"

namespace ortkit::tensor {
namespace {

using testing::ElementsAre;

ValueSpec input_of(std::string name, std::vector<Dim> dims, DType dtype = DType::float32) {
  return {.name = std::move(name), .dtype = dtype, .dims = std::move(dims)};
}

TEST(Generate, FloatsDependOnTheSeedAndTheNameAlone) {
  const std::vector inputs{input_of("a", {{64}}), input_of("b", {{64}})};
  const Values both = generate(inputs).values;
  EXPECT_THAT(both["a"].data<float>(), testing::Each(testing::AllOf(testing::Ge(-1), testing::Lt(1))));
  EXPECT_TRUE(compare(generate(std::span(inputs).last(1)).values["b"], both["b"]).agrees());
  EXPECT_FALSE(compare(both["a"], both["b"]).agrees());
  EXPECT_FALSE(compare(generate(inputs, {.seed = 1}).values["a"], both["a"]).agrees());
}

TEST(Generate, MakesEveryElementType) {
  for (int type = 1; type <= static_cast<int>(DType::int2); ++type) {
    const std::vector inputs{input_of("x", {{3}}, static_cast<DType>(type))};
    EXPECT_EQ(generate(inputs).values[0].dtype(), inputs[0].dtype);
  }
  const Value ids = generate(std::vector{input_of("ids", {{2}}, DType::int64)}).values[0];
  EXPECT_THAT(ids.data<std::int64_t>(), ElementsAre(0, 0));
}

TEST(Generate, ANamedDimensionTakesItsSizeFromAnotherInput) {
  const std::vector inputs{input_of("mask", {{-1, "n"}, {-1, "m"}}), input_of("a", {{-1, "n"}}),
                           input_of("b", {{-1, "m"}})};
  const Generated made =
      generate(inputs, {.given = {{"a", Value::zeros(DType::float32, {5})}}, .shapes = {{"b", {7}}}});
  EXPECT_THAT(made.values["mask"].shape(), ElementsAre(5, 7));
  EXPECT_TRUE(made.assumed.empty());
}

TEST(Generate, AFreeDimensionIsRefusedOrAssumed) {
  const std::vector inputs{input_of("x", {{}, {3}, {}, {}})};
  EXPECT_FINDING(generate(inputs), Code::input_mismatch, "--shape x=1x3x224x224");
  EXPECT_THAT(generate(inputs, {.unsized = Unsized::assume}).assumed.at("x"), ElementsAre(1, 3, 224, 224));
  EXPECT_FINDING(generate(inputs, {.shapes = {{"x", {1, 4, 2, 2}}}}), Code::input_mismatch, "[1, 4, 2, 2]");
  EXPECT_FINDING(generate(inputs, {.shapes = {{"y", {1}}}}), Code::input_mismatch, "no input named 'y'");
}

}  // namespace
}  // namespace ortkit::tensor
