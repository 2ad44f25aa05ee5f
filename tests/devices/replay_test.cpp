#include <thread>

#include "devices/standin.hpp"

namespace ortkit::test {
namespace {

using testing::HasSubstr;

class GraphReplay : public WithStandIns {
 protected:
  // One run of "relu_any" with values of its own, checked.
  static void run_relu(Binding& frame, const Shape& shape, float start) {
    const Value x = ramp(shape, start);
    frame.set_input("x", x);
    frame.run();
    EXPECT_EQ(elements(frame.output<float>("y")), elements(x));
  }
};

TEST_F(GraphReplay, StartsOnceAShapeRepeatsAndSeesNewInputs) {
  Binding frame = open("relu_any").bind();
  run_relu(frame, {2, 3}, 1);
  EXPECT_FALSE(frame.replay().active);
  EXPECT_THAT(frame.replay().reason, HasSubstr("repeat"));
  for (int run = 0; run < 9; ++run) run_relu(frame, {2, 3}, static_cast<float>(run));
  EXPECT_TRUE(frame.replay().active);
  EXPECT_EQ(ledger->captures, 1);
  EXPECT_EQ(ledger->replays, 6);

  const int waits = ledger->waits;
  run_relu(frame, {2, 3}, 50);
  EXPECT_EQ(ledger->waits, waits + 1);
}

TEST_F(GraphReplay, NeverCapturesAShapeThatComesOnce) {
  Binding frame = open("relu_any").bind();
  for (std::int64_t width = 1; width < 60; ++width) run_relu(frame, {1, width}, 1);
  EXPECT_EQ(ledger->captures, 0);
}

TEST_F(GraphReplay, KeepsAFewGraphsAndRunsTheRestPlainly) {
  Binding frame = open("relu_any").bind();
  for (std::int64_t width = 12; width > 0; --width) {
    for (int run = 0; run < 6; ++run) run_relu(frame, {1, width}, static_cast<float>(run));
  }
  EXPECT_EQ(ledger->captures, 8);
  EXPECT_THAT(frame.replay().reason, HasSubstr("8 graphs"));
  run_relu(frame, {1, 12}, 3);
  EXPECT_TRUE(frame.replay().active);
}

TEST_F(GraphReplay, DoesNotFollowABufferThatMoved) {
  Binding frame = open("relu_any").bind();
  for (int run = 0; run < 6; ++run) run_relu(frame, {2, 2}, 1);
  frame.reserve("x", {64, 64});
  run_relu(frame, {2, 2}, 9);
  EXPECT_FALSE(frame.replay().active);
}

TEST_F(GraphReplay, StaysRightWithManySessionsAndThreads) {
  const Session sessions[] = {open("relu_any"), open("relu_any")};
  std::vector<std::jthread> threads;
  threads.reserve(6);
  for (int index = 0; index < 6; ++index) {
    threads.emplace_back([&session = sessions[index % 2], index] {
      Binding frame = session.bind();
      for (int run = 0; run < 120; ++run) {
        run_relu(frame, {1 + run / 40, 1 + index}, static_cast<float>(run));
        if (run % 30 == 0) {
          EXPECT_EQ(elements(session.run({{"x", ramp({1, 2})}})[0]), (std::vector<float>{0, 1}));
        }
        if (run % 50 == 0) open("relu").bind();
      }
    });
  }
  threads.clear();
  Binding frame = sessions[0].bind();
  for (int run = 0; run < 6; ++run) run_relu(frame, {1, 1}, 1);
  EXPECT_GT(ledger->replays, 0);
}

TEST_F(GraphReplay, ABindingThatChangesThreadIsCapturedAnew) {
  Binding frame = open("relu_any").bind();
  for (int thread = 0; thread < 2; ++thread) {
    std::jthread([&] {
      run_relu(frame, {2, 2}, 1);
      EXPECT_FALSE(frame.replay().active);
      for (int run = 0; run < 5; ++run) run_relu(frame, {2, 2}, static_cast<float>(run));
      EXPECT_TRUE(frame.replay().active);
    }).join();
  }
}

TEST_F(GraphReplay, AFailedCaptureCostsOnlyTheReplay) {
  ledger->captures_fail = true;
  Binding frame = open("relu_any").bind();
  for (int run = 0; run < 8; ++run) run_relu(frame, {2, 2}, static_cast<float>(run));
  EXPECT_THAT(frame.replay().reason, HasSubstr("CUDA failure 900"));
}

TEST_F(GraphReplay, SaysWhyAModelIsNotReplayed) {
  EXPECT_THAT(open("noise").bind().replay().reason, HasSubstr("RandomUniformLike"));
  EXPECT_THAT(open("count_nonzero").bind().replay().reason, HasSubstr("NonZero"));
  EXPECT_THAT(open("relu", {Cuda{.graph_replay = false}}).bind().replay().reason,
              HasSubstr("cuda.graph_replay"));
  EXPECT_THAT(open("relu", {Cuda{}}, {.parallel_nodes = 2}).bind().replay().reason,
              HasSubstr("parallel_nodes"));
  EXPECT_EQ(ledger->options["CUDA"]["enable_cuda_graph"], "0");
}

TEST_F(GraphReplay, LeavesAloneAModelWhoseEndsAreOnTheHost) {
  EXPECT_THAT(open("with_its_shape").bind().replay().reason, HasSubstr("output 'size'"));
  ledger->inputs_on_host = true;
  Binding frame = open("relu_any").bind();
  for (int run = 0; run < 6; ++run) run_relu(frame, {2, 2}, static_cast<float>(run));
  EXPECT_THAT(frame.replay().reason, HasSubstr("input 'x' is read on the host"));
  EXPECT_EQ(ledger->options["CUDA"]["enable_cuda_graph"], "0");
}

TEST_F(GraphReplay, OnAnOlderRuntimeAnyOtherRunEndsAGraph) {
  const Scratch scratch;
  std::filesystem::copy_file(in_build("fixtures/standin/libonnxruntime.so"), scratch / "libonnxruntime.so");
  ledger->version = "1.26.0";
  const SessionOptions older{.runtime = scratch.path()};
  const Session session = open("relu_any", {Cuda{}}, older);
  Binding frame = session.bind();
  for (int round = 1; round <= 2; ++round) {
    for (int run = 0; run < 5; ++run) run_relu(frame, {2, 2}, static_cast<float>(run));
    EXPECT_TRUE(frame.replay().active);
    EXPECT_EQ(ledger->captures, round);
    session.run({{"x", ramp({1, 2})}});
  }
  for (int run = 0; run < 12; ++run) run_relu(frame, {2, 1 + run % 2}, static_cast<float>(run));
  EXPECT_EQ(ledger->captures, 2) << "shapes that take turns would only end each other's graphs";
  EXPECT_THAT(frame.replay().reason, HasSubstr("before ONNX Runtime 1.31"));
  EXPECT_THAT(open("pick_rows", {Cuda{}}, older).bind().replay().reason, HasSubstr("GatherND"));
}

TEST_F(GraphReplay, WhereARuntimeDoesNotSayWhatTheHostReadsAListMayBe) {
  const Scratch scratch;
  std::filesystem::copy_file(in_build("fixtures/standin/libonnxruntime.so"), scratch / "libonnxruntime.so");
  ledger->version = "1.20.0";
  const SessionOptions older{.runtime = scratch.path()};
  EXPECT_THAT(open("accumulate", {Cuda{}}, older).bind().replay().reason,
              HasSubstr("may be read on the host"));
  Binding frame = open("relu_any", {Cuda{}}, older).bind();
  for (int run = 0; run < 5; ++run) run_relu(frame, {2, 2}, static_cast<float>(run));
  EXPECT_TRUE(frame.replay().active);
}

TEST_F(GraphReplay, AStateSurvivesTheRepeatedRunsOfACapture) {
  Binding frame = open("accumulate").bind();
  frame.carry("next", "total");
  frame.set_input("x", ramp({4}));
  for (int run = 0; run < 20; ++run) frame.run();
  EXPECT_TRUE(frame.replay().active);
  EXPECT_EQ(ledger->captures, 2);
  EXPECT_EQ(elements(frame.output<float>("next")), (std::vector<float>{0, 20, 40, 60}));
}

TEST_F(GraphReplay, TensorRtGivesEachBindingItsOwnGraph) {
  const Session session = open("relu", {TensorRt{.graph_replay = true}});
  Binding frames[] = {session.bind(), session.bind()};
  for (int run = 0; run < 6; ++run) {
    const Value x = ramp({16}, static_cast<float>(run));
    frames[run % 2].set_input("x", x);
    frames[run % 2].run();
    EXPECT_EQ(elements(frames[run % 2].output<float>("y")), elements(x));
    EXPECT_EQ(elements(session.run({{"x", x}})[0]), elements(x));
  }
  EXPECT_EQ(ledger->captures, 2);
  EXPECT_EQ(ledger->replays, 4);
}

}  // namespace
}  // namespace ortkit::test
