#include <thread>

#include "limits/scoped_limit.hpp"
#include "support/runtimes.hpp"

namespace ortkit::test {
namespace {

using testing::ElementsAre;

SUITE_ON_EACH_RUNTIME(Bindings);

TEST_P(Bindings, StartAsZerosAndKeepTheirInputsAndAddresses) {
  Binding frame = open("relu").bind();  // which outlives its session's handle
  const std::span<float> x = frame.input<float>("x");
  EXPECT_THAT(elements(x), testing::Each(0));
  x[1] = 5;
  frame.run();
  const std::span<const float> y = frame.output<float>(0);
  x[2] = 6;
  frame.run();
  EXPECT_EQ(frame.input<float>(0).data(), x.data());
  EXPECT_EQ(frame.output<float>("y").data(), y.data());
  EXPECT_THAT(elements(y.first(4)), ElementsAre(0, 5, 6, 0));
}

TEST_P(Bindings, HaveNoOutputUntilARunSucceeds) {
  Binding frame = open("lookup").bind({{"index", {1}}});
  const auto expect_no_output = [&] {
    EXPECT_FINDING(frame.output<float>("y"), Code::input_mismatch, "'y'", "run");
    EXPECT_FINDING(frame.output_shape("y"), Code::input_mismatch);
    EXPECT_FINDING(frame.output_value("y"), Code::input_mismatch);
  };
  expect_no_output();
  frame.run();
  frame.reshape("index", {2});
  expect_no_output();
  frame.run();
  frame.reserve("index", {9});
  expect_no_output();

  frame.run();
  frame.input<std::int64_t>("index")[0] = 4;
  EXPECT_THAT(error_of([&] { frame.run(); }).what(), testing::HasSubstr("out of data bounds"));
  expect_no_output();

  frame.set_input("table", ramp({4}, 10));
  frame.input<std::int64_t>("index")[0] = 3;
  frame.run();
  EXPECT_THAT(elements(frame.output<float>("y")), ElementsAre(13, 10));
}

TEST_P(Bindings, RefuseWrongNamesTypesAndShapes) {
  const Session session = open("image_in");
  EXPECT_FINDING(session.bind({{"imag", {1, 3, 1, 1}}}), Code::input_mismatch, "'image'");
  EXPECT_FINDING(session.bind({{"image", {1, 3, 1, 1}}, {"image", {1, 3, 1, 1}}}), Code::input_mismatch);
  EXPECT_FINDING(session.bind({}, {"z"}), Code::input_mismatch, "'z'");
  EXPECT_FINDING(session.bind().run(), Code::input_mismatch, "'image'", "shape");
  EXPECT_FINDING(session.bind().input<float>(0), Code::input_mismatch, "'image'", "shape");

  Binding frame = session.bind({{"image", {1, 3, 1, 1}}});
  frame.run();
  EXPECT_FINDING(frame.input<double>("image"), Code::input_mismatch, "float32", "float64");
  EXPECT_FINDING(frame.output<std::int32_t>("y"), Code::input_mismatch, "float32", "int32");
  EXPECT_FINDING(frame.input<float>(1), Code::input_mismatch);
  EXPECT_FINDING(frame.output<float>(-1), Code::input_mismatch, "-1");
  EXPECT_FINDING(frame.reshape("image", {1, 4, 1, 1}), Code::input_mismatch, "[1, 4, 1, 1]");
  EXPECT_FINDING(frame.reshape("image", {-1, 3, 1, 1}), Code::input_mismatch);
  EXPECT_FINDING(frame.reserve("image", {3, 1, 1}), Code::input_mismatch);
  EXPECT_FINDING(frame.set_input("image", Value::zeros(DType::uint8, {1, 3, 1, 1})), Code::input_mismatch);
  EXPECT_EQ(frame.output_shape("y"), (Shape{1, 3, 1, 1}));
}

TEST_P(Bindings, SurviveAShapeThatCannotBeAllocated) {
  Binding frame = open("relu_any").bind({{"x", {1, 2}}});
  frame.input<float>("x")[1] = 3;
  EXPECT_FINDING(frame.reshape("x", {1LL << 40, 1LL << 40}), Code::limit_exceeded);
  EXPECT_FINDING(frame.reshape("x", {1LL << 25, 1LL << 25}), Code::limit_exceeded, "tensor_bytes");
  EXPECT_FINDING(frame.reserve("x", {1LL << 25, 1LL << 25}), Code::limit_exceeded, "tensor_bytes");
  const test::ScopedLimit lifted("tensor_bytes", 1ULL << 62);
  EXPECT_FINDING(frame.reshape("x", {1LL << 25, 1LL << 25}), Code::out_of_memory);
  EXPECT_FINDING(frame.reserve("x", {1LL << 25, 1LL << 25}), Code::out_of_memory);
  frame.run();
  EXPECT_THAT(elements(frame.output<float>("y")), ElementsAre(0, 3));
}

TEST_P(Bindings, ComputeOnlyTheOutputsAskedFor) {
  Binding frame = open("sum_and_product").bind({}, {"product"});
  frame.set_input("a", vector_of({2}));
  frame.set_input("b", vector_of({5}));
  frame.run();
  EXPECT_THAT(elements(frame.output<float>(0)), ElementsAre(10));
  EXPECT_FINDING(frame.output<float>("sum"), Code::input_mismatch);
}

TEST_P(Bindings, FillAnOutputThatIsAnInputWithACopy) {
  for (const char* name : {"echo", "through"}) {
    Binding frame = open(name).bind({{"x", {1}}});
    for (const float value : {1.0F, 2.0F, 3.0F}) {
      frame.input<float>("x")[0] = value;
      frame.run();
      frame.input<float>("x")[0] = 9;
      EXPECT_THAT(elements(frame.output<float>(0)), ElementsAre(value)) << name;
    }
  }
}

TEST_P(Bindings, FillConstantOutputs) {
  Binding frame = open("constant_outputs").bind();
  for (int round = 0; round < 2; ++round) {
    frame.run();
    EXPECT_THAT(elements(frame.output<float>("weights")), ElementsAre(1, 2));
    EXPECT_THAT(elements(frame.output<float>("folded")), ElementsAre(2, 4));
  }
}

TEST_P(Bindings, TakeAnOutputBackAsAnInput) {
  Binding frame = open("doubled").bind();
  frame.set_input("x", vector_of({1, 2}));
  for (int round = 0; round < 3; ++round) {
    frame.run();
    frame.set_input("x", frame.output_value("y"));
  }
  EXPECT_EQ(frame.input_shape("x"), Shape{16});
  EXPECT_THAT(elements(frame.input<float>("x").last(3)), ElementsAre(2, 1, 2));
}

TEST_P(Bindings, GiveViewsThatKeepTheirMemoryAlive) {
  Value y;
  {
    Binding frame = open("doubled").bind({{"x", {1}}});
    frame.input_value("x").mutable_data<float>()[0] = 4;
    frame.run();
    y = frame.output_value("y");
  }
  EXPECT_THAT(elements(y), ElementsAre(4, 4));
}

TEST_P(Bindings, HoldStringsSequencesAndOptionals) {
  Binding words = open("words").bind();
  EXPECT_FINDING(words.run(), Code::input_mismatch, "set_input");
  EXPECT_FINDING(words.reshape("x", {1}), Code::input_mismatch, "set_input");
  for (const char* word : {"one", "two"}) {
    words.set_input("x", Value::from_strings({word}, {1}));
    words.run();
    EXPECT_THAT(elements(words.output_value("y").strings()), ElementsAre(word, word));
  }

  Binding maps = open("zip_map").bind({{"x", {3, 2}}});
  maps.run();
  EXPECT_EQ(maps.output_value("y").items().size(), 3U);

  Binding maybe = open("maybe").bind();
  for (const Value& x : {Value(), ramp({2}), Value()}) {
    maybe.set_input("x", x);
    maybe.run();
    EXPECT_EQ(maybe.output<bool>("given")[0], x.kind() == Kind::tensor);
  }
}

TEST_P(Bindings, MoveBetweenThreads) {
  Binding frame = open("relu").bind();
  frame.run();
  const std::span<float> x = frame.input<float>("x");
  Binding moved = std::move(frame);
  x[0] = 2;
  std::thread([&] { moved.run(); }).join();
  EXPECT_EQ(moved.output<float>("y")[0], 2);
}

TEST_P(Bindings, SayWhyTheCpuDoesNotReplay) {
  const Replay replay = open("relu").bind().replay();
  EXPECT_FALSE(replay.active);
  EXPECT_THAT(replay.reason, testing::HasSubstr("cpu"));
}

}  // namespace
}  // namespace ortkit::test
