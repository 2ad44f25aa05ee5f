#include "support/runtimes.hpp"

namespace ortkit::test {
namespace {

using testing::ElementsAre;

SUITE_ON_EACH_RUNTIME(Running);

TEST_P(Running, TakesInputsInAnyOrder) {
  const Values outputs = open("sum_and_product").run({{"b", vector_of({3, 4})}, {"a", vector_of({1, 2})}});
  EXPECT_THAT(elements(outputs["sum"]), ElementsAre(4, 6));
  EXPECT_THAT(elements(outputs[1]), ElementsAre(3, 8));
}

TEST_P(Running, GivesTheOutputsAskedForInTheirOrder) {
  const Session session = open("sum_and_product");
  const Values inputs{{"a", vector_of({2})}, {"b", vector_of({5})}};
  EXPECT_EQ(session.run(inputs, {.outputs = {"product"}}).size(), 1U);
  EXPECT_THAT(elements(session.run(inputs, {.outputs = {"product", "sum"}})[0]), ElementsAre(10));
  EXPECT_FINDING(session.run(inputs, {.outputs = {"produce"}}), Code::input_mismatch, "'product'");
  EXPECT_FINDING(session.run(inputs, {.outputs = {"sum", "sum"}}), Code::input_mismatch, "twice");
}

TEST_P(Running, NamesAWrongInputWithWhatWasExpectedAndWhatCame) {
  const Session session = open("relu");
  EXPECT_FINDING(session.run({}), Code::input_mismatch, "'x'", "float32[16]");
  EXPECT_FINDING(session.run({{"X", ramp({16})}}), Code::input_mismatch, "'X'", "'x'");
  EXPECT_FINDING(session.run({{"x", ramp({16})}, {"x", ramp({16})}}), Code::input_mismatch, "twice");
  EXPECT_FINDING(session.run({{"x", ramp({15})}}), Code::input_mismatch, "float32[16]", "float32[15]");
  EXPECT_FINDING(session.run({{"x", ramp({1, 16})}}), Code::input_mismatch, "float32[1, 16]");
  EXPECT_FINDING(session.run({{"x", Value::zeros(DType::float64, {16})}}), Code::input_mismatch, "float64");
  EXPECT_FINDING(session.run({{"x", Value()}}), Code::input_mismatch, "none");
  EXPECT_EQ(error_of([&] { session.run({{"x", ramp({15})}}); }).findings()[0].subject, "x");
}

TEST_P(Running, AdvisesOnTheUsualMistakesWithImages) {
  const Session session = open("image_in");
  EXPECT_FINDING(session.run({{"image", ramp({3, 4, 5})}}), Code::input_mismatch, "[1, 3, 4, 5]");
  EXPECT_FINDING(session.run({{"image", ramp({1, 4, 5, 3})}}), Code::input_mismatch, "[1, 3, 4, 5]");
}

TEST_P(Running, TakesScalarsAnyRankAndEmptyTensors) {
  const Values outputs = open("ranks").run({{"scalar", ramp({}, 5)},
                                            {"any_rank", ramp({1, 1, 2}, 1)},
                                            {"ids", Value::zeros(DType::int64, {0, 3, 2})}});
  EXPECT_EQ(outputs["a"].shape(), Shape());
  EXPECT_THAT(elements(outputs["a"]), ElementsAre(-5));
  EXPECT_EQ(outputs["b"].shape(), (Shape{1, 1, 2}));
  EXPECT_EQ(outputs["c"].shape(), (Shape{0, 3, 2}));
}

TEST_P(Running, TakesAnEmptyTensorWithoutAnAddress) {
  const Value empty = Value::view(std::span<float>(), {0});
  EXPECT_EQ(open("doubled").run({{"x", empty}})[0].shape(), Shape{0});
  open("doubled").run_into({{"x", empty}}, {{"y", empty}});
}

TEST_P(Running, ResultsOutliveLaterRunsAndTheSession) {
  Values first;
  {
    const Session session = open("doubled");
    first = session.run({{"x", vector_of({1})}});
    session.run({{"x", vector_of({2})}});
  }
  EXPECT_THAT(elements(first[0]), ElementsAre(1, 1));
}

TEST_P(Running, ResultsNeverPointIntoAnInput) {
  for (const char* name : {"echo", "through"}) {
    std::vector<float> x{1, 2};
    const Values outputs = open(name).run({{"x", Value::view(x, {2})}});
    x[0] = 9;
    EXPECT_THAT(elements(outputs[0]), ElementsAre(1, 2)) << name;
    EXPECT_NE(elements(outputs[1])[0], 9) << name;
  }
}

TEST_P(Running, WritingToAConstantResultLeavesTheModelAlone) {
  const Session session = open("constant_outputs");
  for (int round = 0; round < 2; ++round) {
    const Values outputs = session.run({{"x", vector_of({0, 0})}});
    EXPECT_THAT(elements(outputs["weights"]), ElementsAre(1, 2));
    EXPECT_THAT(elements(outputs["folded"]), ElementsAre(2, 4));
    EXPECT_THAT(elements(outputs["y"]), ElementsAre(1, 2));
    for (const NamedValue& output : outputs) output.value.mutable_data<float>()[0] = 99;
  }
}

TEST_P(Running, MayOverrideAnInitializerThatIsAlsoAnInput) {
  const Session session = open("overridable");
  const Value x = vector_of({1, 2});
  EXPECT_THAT(elements(session.run({{"x", x}, {"bias", x}})[0]), ElementsAre(2, 4));
  EXPECT_THAT(elements(session.run({{"x", x}})[0]), ElementsAre(11, 22));
}

TEST_P(Running, KeepsTheRuntimesWordsForAFailureAndRecovers) {
  const Session session = open("lookup");
  const Error error =
      error_of([&] { session.run({{"table", ramp({4})}, {"index", vector_of<std::int64_t>({7})}}); });
  EXPECT_THAT(error.code(), testing::AnyOf(Code::run_failed, Code::input_mismatch));
  EXPECT_THAT(error.what(), testing::HasSubstr("out of data bounds"));
  EXPECT_THAT(elements(session.run({{"table", ramp({4})}, {"index", vector_of<std::int64_t>({3})}})[0]),
              ElementsAre(3));
}

TEST_P(Running, CarriesStringsWithAnyBytes) {
  const std::vector<std::string> words{"", std::string("a\0b", 3), "模型"};
  const Values outputs = open("words").run({{"x", Value::from_strings(words, {3})}});
  EXPECT_THAT(elements(outputs[0].strings().subspan(3)), words);
}

TEST_P(Running, CarriesSequencesMapsAndOptionals) {
  const Value longer =
      open("sequences").run({{"list", Value::sequence({ramp({1})})}, {"x", ramp({2}, 5)}})[0];
  ASSERT_EQ(longer.items().size(), 2U);
  EXPECT_THAT(elements(longer.items()[1]), ElementsAre(5, 6));

  const Value maps = open("zip_map").run({{"x", ramp({2, 2})}})[0];
  EXPECT_THAT(elements<std::int64_t>(maps.items()[1].keys()), ElementsAre(7, 9));
  EXPECT_THAT(elements(maps.items()[1].values()), ElementsAre(2, 3));

  const Session maybe = open("maybe");
  EXPECT_TRUE(maybe.run({{"x", ramp({2})}})[0].data<bool>()[0]);
  EXPECT_FALSE(maybe.run({{"x", Value()}})[0].data<bool>()[0]);
  EXPECT_FALSE(maybe.run({})[0].data<bool>()[0]);
}

}  // namespace
}  // namespace ortkit::test
