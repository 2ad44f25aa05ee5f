#include "every_backend/backends.hpp"
#include "ortkit/dlpack.hpp"

namespace ortkit::test {
namespace {

TEST_P(EveryBackend, AChainMakesNoHostCopyBetweenItsModels) {
  const Shape picture{3 * 1080, 1920};
  Binding first = open("relu_any").bind({{"x", picture}});
  Binding second = open("negate_any").bind();
  first.keep_on_device("y");
  for (int run = 1; run <= 3; ++run) {
    first.input<float>("x").back() = static_cast<float>(run);
    first.run();
    second.borrow_input("x", from_dlpack(to_dlpack(first.device_output("y"))));
    second.run();
    EXPECT_EQ(second.output<float>("y").back(), -run);
  }
  // One upload and one download for each run.
  const bool has_memory = first.device_output("y").device() != Device{};
  EXPECT_EQ(has_memory, GetParam().backend.name() != "cpu" && GetParam().backend.name() != "openvino");
  EXPECT_EQ(first.transfers(), has_memory ? 3U : 0U);
  EXPECT_EQ(second.transfers(), has_memory ? 3U : 0U);
}

TEST_P(EveryBackend, AnOutputIsWrittenIntoAnotherBindingsInput) {
  Binding first = open("relu_any").bind();
  const Session negate = open("negate_any");
  Binding second = negate.bind({{"x", {1, 3}}});
  first.borrow_output("y", second.device_input("x"));
  for (int run = 0; run < 3; ++run) {
    const auto start = static_cast<float>(run);
    first.set_input("x", ramp({1, 3}, start));
    first.run();
    second.run();
    EXPECT_EQ(elements(second.output<float>("y")), (std::vector<float>{-start, -start - 1, -start - 2}));
    EXPECT_EQ(elements(negate.run({{"x", second.device_input("x")}})[0]),
              elements(second.output<float>("y")));
  }
  first.reshape("x", {1, 4});
  EXPECT_FINDING(first.run(), Code::input_mismatch, "[1, 4]", "[1, 3]");
}

TEST_P(EveryBackend, TheCallersHostMemoryIsBorrowed) {
  std::vector<float> x{-1, 2};
  std::vector<float> y(2);
  Binding frame = open("relu_any").bind();
  frame.borrow_input("x", Value::view(std::as_const(x), {1, 2}));
  frame.borrow_output("y", Value::view(y, {1, 2}));
  for (const float value : {5.0F, 6.0F, 7.0F}) {
    x[1] = value;
    frame.start();
    frame.wait();
    EXPECT_EQ(y, (std::vector<float>{0, value}));
  }
  EXPECT_FINDING(frame.input<float>("x"), Code::input_mismatch, "borrowed");
  frame.reshape("x", {1, 2});
  frame.input<float>("x")[0] = 1;
  frame.run();
  EXPECT_EQ(y, (std::vector<float>{1, 0}));
  EXPECT_EQ(x[0], -1);
}

TEST_P(EveryBackend, ALoanEndsWithoutTouchingWhatWasLent) {
  Binding frame = open("relu_any").bind();
  {
    const std::vector<float> lent(1 << 20, 1);
    frame.borrow_input("x", Value::view(lent, {1024, 1024}));
    frame.run();
  }
  frame.set_input("x", ramp({1024, 1024}));
  frame.run();
  EXPECT_EQ(frame.output<float>("y")[5], 5);
}

TEST_P(EveryBackend, ALentHostOutputIsWrittenEvenIfItIsKept) {
  std::vector<float> y(2);
  Binding frame = open("relu_any").bind();
  frame.borrow_output("y", Value::view(y, {1, 2}));
  frame.keep_on_device("y");
  for (const float start : {1.0F, 2.0F, 3.0F}) {
    frame.set_input("x", ramp({1, 2}, start));
    frame.run();
    EXPECT_EQ(y, (std::vector<float>{start, start + 1}));
  }
}

TEST_P(EveryBackend, ReadingAKeptOutputCostsOneCopyAndNoResult) {
  Binding frame = open("relu_any").bind({{"x", {1, 2}}});
  frame.keep_on_device("y");
  frame.run();
  frame.device_input("x");
  frame.output<float>("y");
  const std::size_t transfers = frame.transfers();
  frame.device_output("y");
  EXPECT_EQ(frame.transfers(), transfers);
}

TEST_P(EveryBackend, ADeviceTensorOutlivesItsBindingAndSession) {
  Value kept;
  {
    Binding frame = open("relu_any").bind();
    frame.keep_on_device("y");
    frame.set_input("x", ramp({1, 2}, 1));
    frame.run();
    kept = frame.device_output("y");
  }
  EXPECT_EQ(elements(open("negate_any").run({{"x", kept}})[0]), (std::vector<float>{-1, -2}));
}

TEST_P(EveryBackend, AnOutputCannotBeItsOwnInput) {
  Binding frame = open("relu_any").bind({{"x", {2, 2}}});
  frame.keep_on_device("y");
  frame.run();
  frame.borrow_input("x", frame.device_output("y"));
  EXPECT_FINDING(frame.run(), Code::input_mismatch, "overlaps", "carry");
}

TEST_P(EveryBackend, ATensorOnAnotherDeviceIsRefused) {
  const Session session = open("relu_any");
  float place = 0;
  const Value stray = Value::view_device(DType::float32, {1, 1}, &place, {Device::Kind::cuda, 7});
  EXPECT_FINDING(session.run({{"x", stray}}), Code::input_mismatch, "'x'", "cuda:7");
  EXPECT_FINDING(session.bind().borrow_input("x", stray), Code::input_mismatch, "cuda:7");
  EXPECT_FINDING(session.bind().borrow_output("y", stray), Code::input_mismatch, "cuda:7");
  EXPECT_FINDING(session.bind().set_input("x", stray), Code::input_mismatch, "cuda:7");
  EXPECT_FINDING(stray.data<float>(), Code::input_mismatch, "cuda:7");
}

}  // namespace
}  // namespace ortkit::test
