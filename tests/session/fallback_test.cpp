#include "base/finding.hpp"
#include "runtime/discovery.hpp"
#include "support/runtimes.hpp"

namespace ortkit::test {
namespace {

using testing::ElementsAre;
using testing::Field;

// The runtimes here are CPU builds, so CUDA and TensorRT fail on any machine.
SUITE_ON_EACH_RUNTIME(PassingOver);

TEST_P(PassingOver, OneBackendIsARequirement) {
  const Error error = error_of([] { open("relu", {.backends = {Cuda{}}}); });
  EXPECT_EQ(blame(error.code()), Blame::machine);
  EXPECT_THAT(error.fallbacks(), ElementsAre(Field(&Fallback::backend, "cuda")));
}

TEST_P(PassingOver, IsRecordedInOrderWithItsFindings) {
  const Session session = open("relu", {.backends = {TensorRt{}, Cuda{}, Cpu{}}});
  EXPECT_EQ(session.backend(), "cpu");
  EXPECT_THAT(session.fallbacks(),
              ElementsAre(Field(&Fallback::backend, "tensorrt"), Field(&Fallback::backend, "cuda")));
  for (const Fallback& fallback : session.fallbacks())
    EXPECT_EQ(blame(fallback.findings.at(0).code), Blame::machine);
  EXPECT_EQ(elements(session.run({{"x", ramp({16})}})[0])[3], 3);
}

TEST_P(PassingOver, EveryBackendGivesTheFirstOnesFindings) {
  const Error error = error_of([] { open("relu", {.backends = {CoreMl{}, Cuda{}}}); });
  ASSERT_THAT(error.fallbacks(),
              ElementsAre(Field(&Fallback::backend, "coreml"), Field(&Fallback::backend, "cuda")));
  EXPECT_EQ(error.findings(), error.fallbacks()[0].findings);
  EXPECT_EQ(error.code(), Code::backend_not_built);
}

TEST_P(PassingOver, DoesNotHideTheModelsOwnFault) {
  EXPECT_FINDING(open("absent", {.backends = {Cuda{}}}), Code::model_not_found);
  EXPECT_EQ(blame(error_of([] { open("unknown_operator", {.backends = {Cuda{}, Cpu{}}}); }).code()),
            Blame::model);
}

TEST(BackendList, MustMakeSense) {
  EXPECT_FINDING(Session(model("relu"), {.backends = {}}), Code::option_invalid);
  EXPECT_FINDING(Session(model("relu"), {.backends = {Cpu{}, Cuda{}}}), Code::option_invalid, "last");
  EXPECT_FINDING(Session(model("relu"), {.backends = {Cuda{}, Cuda{}}}), Code::option_invalid, "twice");
  EXPECT_FINDING(Backend::parse("gpu"), Code::option_invalid, "'cuda'");
  EXPECT_FINDING(Backend::parse("cuda,"), Code::option_invalid);
  EXPECT_EQ(Backend::parse("auto").back().name(), "cpu");
}

TEST(BackendList, ChecksOptionsWhereTheyAreGiven) {
  EXPECT_FINDING(Backend(Cuda{.device = -1}), Code::option_invalid, "cuda.device");
  EXPECT_FINDING(Backend(TensorRt{.optimization_level = 6}), Code::option_invalid, "6");
  const Backend original = Cuda{};
  Backend changed = original;
  EXPECT_FINDING(changed.set("devise", "1"), Code::option_invalid, "'device'");
  EXPECT_FINDING(changed.set("tf32", "perhaps"), Code::option_invalid, "perhaps");
  changed.set("device", "1");
  changed.set("raw.anything", "goes");
  EXPECT_EQ(changed.options().at("device"), "1");
  EXPECT_EQ(changed.options().at("raw.anything"), "goes");
  EXPECT_EQ(original.options().at("device"), "0");
}

TEST(ProviderBridge, ServesOneRuntimeInAProcess) {
  runtime::Runtime& first = runtime::Runtime::load(runtime::runtime_in(in_deps("runtimes/default")));
  runtime::Runtime& second = runtime::Runtime::load(runtime::runtime_in(in_deps("runtimes/oldest")));
  testing::GTEST_FLAG(death_test_style) = "threadsafe";  // a claim is never given up
  const auto claim_twice = [&] {
    first.claim_bridge();
    first.claim_bridge();
    std::_Exit(error_of([&] { second.claim_bridge(); }).code() == Code::runtime_conflict ? 0 : 1);
  };
  EXPECT_EXIT(claim_twice(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace ortkit::test
