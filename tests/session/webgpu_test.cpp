#include "ortkit/session.hpp"
#include "support/findings.hpp"
#include "support/paths.hpp"
#include "support/tensors.hpp"

namespace ortkit::test {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::Pair;

const std::vector<Backend> webgpu_alone{WebGpu{}};
const std::vector<Backend> webgpu_then_cpu{WebGpu{}, Cpu{}};

// The rules about backends, on a real device. It has no kernel for Det.
Session on_webgpu(std::string_view name, SessionOptions options) {
  options.runtime = in_deps("runtimes/webgpu");
  return Session(model(name), options);
}

TEST(OnWebGpu, ANodeOnAnUnlistedBackendIsRefusedByName) {
  for (const char* name : {"relu_then_det", "only_det", "det_in_branch"}) {
    const Error error = error_of([&] { on_webgpu(name, {.backends = webgpu_alone}); });
    EXPECT_EQ(error.code(), Code::cpu_fallback) << name;
    EXPECT_EQ(error.findings()[0].subject, "Det") << name;
    EXPECT_THAT(error.what(), testing::HasSubstr("webgpu,cpu"));
  }
}

TEST(OnWebGpu, AListedCpuTakesWhatTheDeviceCannot) {
  const Session session = on_webgpu("relu_then_det", {.backends = webgpu_then_cpu});
  EXPECT_EQ(session.backend(), "webgpu");
  EXPECT_TRUE(session.fallbacks().empty());
  const Placement placement = session.placement();
  EXPECT_THAT(placement.counts, ElementsAre(Pair("cpu", 1), Pair("webgpu", 1)));
  ASSERT_EQ(placement.nodes.size(), 2U);
  for (const PlacedNode& node : placement.nodes) {
    EXPECT_EQ(node.backend, node.op == "Det" ? "cpu" : "webgpu");
    EXPECT_FALSE(node.shape_arithmetic);
  }
  EXPECT_FLOAT_EQ(elements(session.run({{"x", ramp({2, 2}, 1)}})[0])[0], -2);
}

TEST(OnWebGpu, ABackendThatTakesNoNodeHasBeenPassedOver) {
  const Session session = on_webgpu("only_det", {.backends = webgpu_then_cpu});
  EXPECT_EQ(session.backend(), "cpu");
  ASSERT_THAT(session.fallbacks(), ElementsAre(Field(&Fallback::backend, "webgpu")));
  EXPECT_EQ(session.fallbacks()[0].findings.at(0).code, Code::model_rejected);
}

TEST(OnWebGpu, ShapeArithmeticMayStayOnTheCpuUnlessStrict) {
  const Placement placement = on_webgpu("shaped_like", {.backends = webgpu_alone}).placement();
  EXPECT_GT(placement.counts.at("cpu"), 0U);
  for (const PlacedNode& node : placement.nodes) EXPECT_EQ(node.shape_arithmetic, node.backend == "cpu");

  EXPECT_FINDING(on_webgpu("shaped_like", {.backends = webgpu_alone, .strict = true}), Code::cpu_fallback,
                 "strict");
  EXPECT_EQ(on_webgpu("shaped_like", {.backends = webgpu_then_cpu, .strict = true}).backend(), "webgpu");
  EXPECT_EQ(on_webgpu("relu", {.backends = webgpu_alone, .strict = true}).backend(), "webgpu");
}

TEST(OnWebGpu, ABackendThatIsListedButNotShippedIsPassedOverWithTheLoggedCause) {
  const Session session = on_webgpu("relu", {.backends = {Cuda{}, WebGpu{}}});
  EXPECT_EQ(session.backend(), "webgpu");
  ASSERT_THAT(session.fallbacks(), ElementsAre(Field(&Fallback::backend, "cuda")));
  EXPECT_THAT(Error(session.fallbacks()[0].findings).what(), testing::HasSubstr("libonnxruntime_providers"));
}

TEST(OnWebGpu, ABrokenModelPassesNoBackendOver) {
  const Error error = error_of([] { on_webgpu("unknown_operator", {.backends = webgpu_then_cpu}); });
  EXPECT_NE(error.code(), Code::model_rejected);
  EXPECT_TRUE(error.fallbacks().empty());
}

Values pooling_inputs(std::int64_t biases = 1) {
  return {{"x", ramp({1, 1, 2, 3})}, {"bias", ramp({biases}, 10)}};
}

TEST(OnWebGpu, AFailedRunChangesNoBackendByDefault) {
  const Session session = on_webgpu("fails_on_webgpu", {.backends = webgpu_then_cpu});
  EXPECT_THAT(error_of([&] { session.run(pooling_inputs()); }).what(), testing::HasSubstr("storage_order"));
  EXPECT_EQ(session.backend(), "webgpu");
  EXPECT_TRUE(session.fallbacks().empty());
}

TEST(OnWebGpu, AFailedRunFallsBackOnRequestAndIsRecorded) {
  const Session session =
      on_webgpu("fails_on_webgpu", {.backends = webgpu_then_cpu, .fall_back_after_run = true});
  for (int round = 0; round < 2; ++round) {
    EXPECT_THAT(elements(session.run(pooling_inputs())[0]), ElementsAre(14, 15));
    EXPECT_EQ(session.backend(), "cpu");
    EXPECT_FALSE(session.placement().counts.contains("webgpu"));
    ASSERT_THAT(session.fallbacks(), ElementsAre(Field(&Fallback::backend, "webgpu")));
    EXPECT_THAT(Error(session.fallbacks()[0].findings).what(), testing::HasSubstr("storage_order"));
  }
}

TEST(OnWebGpu, BindingsFallBackWithTheirInputsAndSpansIntact) {
  const Session session =
      on_webgpu("fails_on_webgpu", {.backends = webgpu_then_cpu, .fall_back_after_run = true});
  Binding first = session.bind({{"bias", {1}}});
  Binding second = session.bind({{"bias", {1}}});
  for (Binding* frame : {&first, &second}) {
    frame->set_input("x", ramp({1, 1, 2, 3}));
    const std::span<float> bias = frame->input<float>("bias");
    frame->run();
    EXPECT_THAT(elements(frame->output<float>(0)), ElementsAre(4, 5));
    bias[0] = 10;
    frame->run();
    EXPECT_THAT(elements(frame->output<float>(0)), ElementsAre(14, 15));
  }
  EXPECT_EQ(session.fallbacks().size(), 1U);
}

TEST(OnWebGpu, AnInputThatFailsEverywhereMovesNothing) {
  const Session session =
      on_webgpu("fails_on_webgpu", {.backends = webgpu_then_cpu, .fall_back_after_run = true});
  EXPECT_FINDING(session.run({}), Code::input_mismatch);
  error_of([&] { session.run(pooling_inputs(3)); });
  Binding frame = session.bind({{"bias", {3}}});
  error_of([&] { frame.run(); });
  EXPECT_EQ(session.backend(), "webgpu");
  EXPECT_TRUE(session.fallbacks().empty());

  frame.reshape("bias", {2});
  frame.run();
  EXPECT_EQ(session.backend(), "cpu");
}

TEST(OnWebGpu, AFailedRunNeverFallsBackToAnUnlistedCpu) {
  const Session session =
      on_webgpu("fails_on_webgpu", {.backends = webgpu_alone, .fall_back_after_run = true});
  error_of([&] { session.run(pooling_inputs()); });
  EXPECT_EQ(session.backend(), "webgpu");
}

}  // namespace
}  // namespace ortkit::test
