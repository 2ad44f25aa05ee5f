#include "every_backend/backends.hpp"

namespace ortkit::test {
namespace {

TEST_P(EveryBackend, HoldsEveryNodeOfAPlainModel) {
  const Session session = open("dense");
  const std::string name(GetParam().backend.name());
  EXPECT_EQ(session.backend(), name);
  EXPECT_TRUE(session.fallbacks().empty());
  EXPECT_THAT(session.placement().counts, testing::ElementsAre(testing::Key(name)));
}

TEST_P(EveryBackend, RunsIntoResultsThatOutliveTheSession) {
  const Values inputs{{"a", ramp({5}, -2)}, {"b", ramp({5}, 3)}};
  const Values outputs = open("sum_and_product").run(inputs);
  for (const auto& [name, value] : on_cpu(model("sum_and_product")).run(inputs))
    expect_close(outputs[name], value);
}

TEST_P(EveryBackend, RunsIntoTheCallersBufferOnlyIfItsShapeIsRight) {
  const Session session = open("doubled");
  const Values inputs{{"x", ramp({2}, 1)}};
  const Value y = ramp({4});
  session.run_into(inputs, {{"y", y}});
  expect_close(y, vector_of({1, 2, 1, 2}));
  EXPECT_FINDING(session.run_into(inputs, {{"y", ramp({3})}}), Code::input_mismatch, "'y'");
  EXPECT_FINDING(session.run_into(inputs, {{"y", ramp({5})}}), Code::input_mismatch, "'y'");
}

TEST_P(EveryBackend, RunsInHalfPrecision) {
  const Values inputs{{"x", vector_of<Float16>({Float16(-2), Float16(1.5F), Float16(0.25F)})}};
  Binding frame = open("half_relu").bind();
  for (int round = 0; round < 2; ++round) expect_like(on_cpu(model("half_relu")), frame, inputs);
}

TEST_P(EveryBackend, RunsAgainAfterACancelledRun) {
  std::stop_source source;
  source.request_stop();
  Binding frame = open("relu").bind();
  EXPECT_FINDING(frame.run(source.get_token()), Code::cancelled);
  expect_like(on_cpu(model("relu")), frame, {{"x", ramp({16}, -4)}});
}

}  // namespace
}  // namespace ortkit::test
