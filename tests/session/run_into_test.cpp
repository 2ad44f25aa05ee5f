#include "support/runtimes.hpp"

namespace ortkit::test {
namespace {

using testing::ElementsAre;

SUITE_ON_EACH_RUNTIME(RunningInto);

TEST_P(RunningInto, WritesOnlyTheOutputsGiven) {
  std::vector<float> product(2);
  open("sum_and_product")
      .run_into({{"a", vector_of({1, 2})}, {"b", vector_of({3, 4})}},
                {{"product", Value::view(product, {2})}});
  EXPECT_THAT(product, ElementsAre(3, 8));
}

TEST_P(RunningInto, WritesAnOutputThatIsAnInputOrAConstant) {
  const Value first = ramp({2}, 7);
  const Value second = ramp({2}, 7);
  open("echo").run_into({{"x", vector_of({1, 2})}}, {{"x", first}, {"y", second}});
  EXPECT_THAT(elements(first), ElementsAre(1, 2));
  EXPECT_THAT(elements(second), ElementsAre(-1, -2));

  open("constant_outputs").run_into({{"x", ramp({2})}}, {{"folded", first}, {"weights", second}});
  EXPECT_THAT(elements(first), ElementsAre(2, 4));
  EXPECT_THAT(elements(second), ElementsAre(1, 2));
}

TEST_P(RunningInto, RefusesABufferOfAnotherShapeEvenIfItIsLargeEnough) {
  for (const Shape& shape : {Shape{2, 2}, Shape{3, 2}, Shape{2, 4}, Shape{6}}) {
    const Value y = Value::zeros(DType::float32, shape);
    EXPECT_FINDING(open("relu_any").run_into({{"x", ramp({2, 3})}}, {{"y", y}}), Code::input_mismatch, "'y'",
                   "float32[2, 3]", to_string(y));
  }
}

TEST_P(RunningInto, RefusesBuffersThatCannotBeWritten) {
  const Session session = open("relu");
  const Values inputs{{"x", ramp({16})}};
  const std::vector<float> read_only(16);
  EXPECT_FINDING(session.run_into(inputs, {{"y", Value::view(read_only, {16})}}), Code::input_mismatch,
                 "'y'");
  EXPECT_FINDING(session.run_into(inputs, {{"y", Value::zeros(DType::int32, {16})}}), Code::input_mismatch,
                 "'y'", "int32");
  EXPECT_FINDING(session.run_into(inputs, {{"z", ramp({16})}}), Code::input_mismatch, "'z'");
  EXPECT_FINDING(session.run_into(inputs, {}), Code::input_mismatch);
  EXPECT_FINDING(open("zip_map").run_into({{"x", ramp({1, 2})}}, {{"y", ramp({1, 2})}}), Code::input_mismatch,
                 "sequence");
}

TEST_P(RunningInto, RefusesBuffersThatOverlap) {
  std::vector<float> memory{1, 2, 3, 4, 0, 0, 0, 0};
  const auto four_from = [&](std::size_t start) {
    return Value::view(std::span(memory).subspan(start, 4), {4});
  };
  const Values reverse{{"table", four_from(0)}, {"index", vector_of<std::int64_t>({3, 2, 1, 0})}};
  const Session session = open("lookup");
  EXPECT_FINDING(session.run_into(reverse, {{"y", four_from(0)}}), Code::input_mismatch, "overlaps");
  EXPECT_FINDING(session.run_into(reverse, {{"y", four_from(3)}}), Code::input_mismatch, "overlaps");
  session.run_into(reverse, {{"y", four_from(4)}});
  EXPECT_THAT(memory, ElementsAre(1, 2, 3, 4, 4, 3, 2, 1));

  EXPECT_FINDING(
      open("sum_and_product")
          .run_into({{"a", ramp({4})}, {"b", ramp({4})}}, {{"sum", four_from(0)}, {"product", four_from(2)}}),
      Code::input_mismatch, "overlaps");
}

TEST_P(RunningInto, TakesTheTrueShapeWhereTheDeclaredOneIsWrong) {
  for (const char* name : {"wrong_size", "wrong_rank", "wrong_scalar"}) {
    const Value y = ramp({2});
    open(name).run_into({{"x", vector_of({1, 2})}}, {{"y", y}});
    EXPECT_THAT(elements(y), ElementsAre(-1, -2)) << name;
  }
}

}  // namespace
}  // namespace ortkit::test
