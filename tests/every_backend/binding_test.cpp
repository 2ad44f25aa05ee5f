#include "every_backend/backends.hpp"

namespace ortkit::test {
namespace {

// Enough runs of one shape for a backend to capture a graph and replay it.
constexpr int rounds = 6;

// On a device, ONNX Runtime copies a host input when it is bound, and ignores what is written later.
TEST_P(EveryBackend, SeesWhatIsWrittenToAnInputBetweenRuns) {
  Binding frame = open("relu").bind();
  const std::span<float> x = frame.input<float>("x");
  for (int round = 1; round <= rounds; ++round) {
    x[3] = static_cast<float>(round);
    frame.run();
    EXPECT_EQ(frame.output<float>("y")[3], x[3]);
  }
}

TEST_P(EveryBackend, ChangesShapesWithoutAllocating) {
  const Session reference = on_cpu(model("relu_any"));
  Binding frame = open("relu_any").bind();
  frame.reserve("x", {8, 8});
  const std::size_t reserved = frame.allocations();
  float start = -9;
  for (const Shape& shape : {Shape{2, 3}, Shape{8, 8}, Shape{3, 2}, Shape{1, 1}, Shape{2, 3}}) {
    for (int round = 0; round < rounds; ++round) expect_like(reference, frame, {{"x", ramp(shape, start++)}});
  }
  EXPECT_EQ(frame.allocations(), reserved);
}

TEST_P(EveryBackend, GrowsItsBuffersAndGoesBack) {
  const Session reference = on_cpu(model("doubled"));
  Binding frame = open("doubled").bind();
  float start = 0;
  for (const std::int64_t size : {1, 1000, 1}) {
    for (int round = 0; round < rounds; ++round)
      expect_like(reference, frame, {{"x", ramp({size}, start++)}});
  }
}

TEST_P(EveryBackend, TakesEmptyTensors) {
  const Session reference = on_cpu(model("relu_any"));
  Binding frame = open("relu_any").bind();
  for (const std::int64_t rows : {2, 0, 0, 2}) expect_like(reference, frame, {{"x", ramp({rows, 3})}});
}

TEST_P(EveryBackend, KeepsTwoBindingsApart) {
  const Session session = open("relu");
  const Session reference = on_cpu(model("relu"));
  Binding first = session.bind();
  Binding second = session.bind();
  for (int round = 0; round < rounds; ++round) {
    expect_like(reference, first, {{"x", ramp({16}, 1)}});
    expect_like(reference, second, {{"x", ramp({16}, 100)}});
    EXPECT_EQ(first.output<float>(0)[0], 1);
  }
}

TEST_P(EveryBackend, FillsOutputsThatAreInputsOrConstants) {
  for (const char* name : {"echo", "through", "constant_outputs"}) {
    SCOPED_TRACE(name);
    const Session reference = on_cpu(model(name));
    Binding frame = open(name).bind();
    for (int round = 0; round < rounds; ++round)
      expect_like(reference, frame, {{"x", ramp({2}, static_cast<float>(round))}});
  }
}

TEST_P(EveryBackend, SharesAModelWithTheCpu) {
  const Session reference = on_cpu(model("relu_then_det"));
  Binding frame = open("relu_then_det").bind();
  for (int round = 0; round < rounds; ++round)
    expect_like(reference, frame, {{"x", ramp({2, 2}, static_cast<float>(round - 2))}});
}

TEST_P(EveryBackend, GivesViewsThatOutliveTheBindingAndTheSession) {
  Value y;
  {
    Binding frame = open("relu").bind();
    frame.set_input("x", ramp({16}));
    frame.run();
    y = frame.output_value("y");
  }
  expect_close(y, ramp({16}));
}

TEST_P(EveryBackend, SaysWhetherItReplaysOrWhyNot) {
  Binding frame = open("relu").bind();
  for (int round = 0; round < rounds; ++round) frame.run();
  EXPECT_EQ(frame.replay().active, GetParam().backend.name() == "cuda") << frame.replay().reason;
  EXPECT_EQ(frame.replay().reason.empty(), frame.replay().active);
}

}  // namespace
}  // namespace ortkit::test
