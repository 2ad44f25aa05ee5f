#include <random>

#include "support/runtimes.hpp"

namespace ortkit::test {
namespace {

using testing::ElementsAre;

SUITE_ON_EACH_RUNTIME(ChangingShapes);

// Runs a binding of one input, "x", and expects what a plain run gives.
void expect_like_a_plain_run(const Session& session, Binding& frame, const Value& x) {
  frame.set_input("x", x);
  frame.run();
  const Value expected = session.run({{"x", x}})[0];
  EXPECT_EQ(frame.output_shape(0), expected.shape());
  EXPECT_EQ(elements(frame.output_value(0).bytes()), elements(expected.bytes()));
}

TEST_P(ChangingShapes, AllocateNothingWithinAReservation) {
  const Session session = open("relu_any");
  Binding frame = session.bind();
  frame.reserve("x", {8, 8});
  const std::size_t reserved = frame.allocations();
  std::mt19937 random(1);
  std::uniform_int_distribution<std::int64_t> side(0, 8);
  for (int round = 0; round < 100; ++round)
    expect_like_a_plain_run(session, frame, ramp({side(random), side(random)}, -3));
  EXPECT_EQ(frame.allocations(), reserved);
}

TEST_P(ChangingShapes, AllocateNothingOnceTheLargestHasRun) {
  const Session session = open("doubled");
  Binding frame = session.bind();
  expect_like_a_plain_run(session, frame, ramp({200}));
  const std::size_t grown = frame.allocations();
  const float* address = frame.output<float>(0).data();
  for (std::int64_t step = 0; step < 300; ++step) {  // more shapes than a binding remembers
    expect_like_a_plain_run(session, frame, ramp({step * 7 % 100}));
    EXPECT_EQ(frame.output<float>(0).data(), address);
  }
  EXPECT_EQ(frame.allocations(), grown);
}

TEST_P(ChangingShapes, MayReserveAnOutputThatTheModelDoesNotSize) {
  const Session session = open("doubled");
  Binding frame = session.bind();
  frame.reserve("x", {50});
  frame.reserve("y", {100});
  frame.reserve("y", {1});
  const std::size_t reserved = frame.allocations();
  for (const std::int64_t size : {1, 50, 3}) expect_like_a_plain_run(session, frame, ramp({size}));
  EXPECT_EQ(frame.allocations(), reserved);
}

TEST_P(ChangingShapes, AllocateRarelyWhileCreepingUpwards) {
  Binding frame = open("doubled").bind();
  for (std::int64_t size = 1; size <= 1000; ++size) frame.reshape("x", {size});
  EXPECT_LT(frame.allocations(), 20U);
}

TEST_P(ChangingShapes, KeepTheValuesThatWereThere) {
  Binding frame = open("relu_any").bind();
  frame.set_input("x", ramp({1, 2}, 1));
  frame.reserve("x", {1, 3});
  EXPECT_EQ(frame.input_shape("x"), (Shape{1, 2}));
  frame.reshape("x", {2, 2});
  EXPECT_THAT(elements(frame.input<float>("x")), ElementsAre(1, 2, 0, 0));
}

TEST_P(ChangingShapes, FollowTheData) {
  const Session session = open("nonzero");
  Binding frame = session.bind();
  const std::vector<std::vector<float>> rounds{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {1, 1, 0},
                                               {0, 0, 0}, {1, 1, 1}, {0, 1},    {1, 0, 0}};
  for (const std::vector<float>& x : rounds) {
    expect_like_a_plain_run(session, frame, vector_of(x));
    EXPECT_EQ(frame.output<float>("y")[0], -x[0]);
  }
}

TEST_P(ChangingShapes, FollowTheBranchTaken) {
  Binding frame = open("either_shape").bind();
  frame.set_input("x", vector_of({1, 2}));
  for (const bool twice : {false, false, true, true, false}) {
    frame.input<bool>("twice")[0] = twice;
    frame.run();
    EXPECT_EQ(elements(frame.output<float>("y")),
              (twice ? std::vector<float>{1, 2, 1, 2} : std::vector<float>{-1, -2}));
  }
}

TEST_P(ChangingShapes, AreRightWhereTheDeclarationIsWrong) {
  for (const char* name : {"wrong_size", "wrong_rank", "wrong_name", "wrong_scalar"}) {
    SCOPED_TRACE(name);
    const Session session = open(name);
    Binding frame = session.bind();
    for (const std::int64_t size : {3, 3, 2, 2, 1, 0, 3})
      expect_like_a_plain_run(session, frame, ramp({size}));
  }
}

TEST_P(ChangingShapes, AreRightWhereTheDeclarationHasOnlyTheSizeRight) {
  const Session session = open("wrong_order");
  Binding frame = session.bind();
  for (const Shape& shape : {Shape{2, 2}, Shape{2, 3}, Shape{2, 3}, Shape{3, 2}, Shape{0, 2}})
    expect_like_a_plain_run(session, frame, ramp(shape));
}

TEST_P(ChangingShapes, AreRightWhereTheDeclarationIsPastTheLimit) {
  const Session session = open("wrong_square");
  Binding frame = session.bind();
  frame.reserve("x", {100'000, 1});
  expect_like_a_plain_run(session, frame, ramp({100'000, 1}));
}

TEST_P(ChangingShapes, LogNoErrorForARunThatSucceeds) {
  std::vector<std::string> errors;
  const SessionOptions logged{.log = [&](LogLevel, std::string_view line) { errors.emplace_back(line); },
                              .log_level = LogLevel::error};
  for (const char* name : {"wrong_name", "nonzero"}) {
    Binding frame = open(name, logged).bind({{"x", {2}}});
    for (const float value : {0.0F, 0.0F, 1.0F}) {
      frame.input<float>("x")[0] = value;
      frame.run();
    }
  }
  EXPECT_THAT(errors, testing::IsEmpty());
}

}  // namespace
}  // namespace ortkit::test
