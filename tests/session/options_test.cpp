#include <stdexcept>

#include "platform/file.hpp"
#include "support/runtimes.hpp"

namespace ortkit::test {
namespace {

SUITE_ON_EACH_RUNTIME(Options);

TEST_P(Options, DimensionsFixAShapeAtEveryOptimisationLevel) {
  for (const Optimization level : {Optimization::none, Optimization::all}) {
    const Session session =
        open("relu_any", {.optimization = level, .dimensions = {{"rows", 2}, {"columns", 3}}});
    EXPECT_EQ(to_string(session.inputs()[0]), "float32[2, 3]");
    Binding frame = session.bind();
    frame.run();
    EXPECT_EQ(frame.output_shape(0), (Shape{2, 3}));
    EXPECT_FINDING(session.run({{"x", ramp({1, 3})}}), Code::input_mismatch);
  }
}

TEST_P(Options, OptimisationCanBeTurnedOff) {
  EXPECT_EQ(open("foldable").placement().counts.at("cpu"), 1U);
  EXPECT_EQ(open("foldable", {.optimization = Optimization::none}).placement().counts.at("cpu"), 2U);
}

TEST_P(Options, WrongOnesAreRefused) {
  EXPECT_FINDING(open("relu_any", {.dimensions = {{"row", 2}}}), Code::option_invalid, "'rows'");
  EXPECT_FINDING(open("relu_any", {.dimensions = {{"rows", 0}}}), Code::option_invalid, "rows");
  EXPECT_FINDING(open("relu", {.threads = -1}), Code::option_invalid, "threads", "-1");
  EXPECT_FINDING(open("relu", {.parallel_nodes = 0}), Code::option_invalid, "parallel_nodes");
  EXPECT_FINDING(open("relu", {.optimization = static_cast<Optimization>(99)}), Code::option_invalid);
  EXPECT_FINDING(open("relu", {.profiling = "/no/such/folder/trace"}), Code::option_invalid);
  EXPECT_FINDING(open("relu", {.operator_libraries = {"absent.so"}}), Code::option_invalid, "absent.so");
  EXPECT_FINDING(open("relu", {.raw = {{"", "1"}}}), Code::option_invalid);
  EXPECT_FINDING(open("relu").run({{"x", ramp({16})}}, {.raw = {{"", "1"}}}), Code::option_invalid);
}

TEST(RawOptions, ReachTheRuntime) {
  const Session unfolded(model("foldable"),
                         {.raw = {{"optimization.disable_specified_optimizers", "ConstantFolding"}}});
  EXPECT_EQ(unfolded.placement().counts.at("cpu"), 2U);
  const RunOptions shrink{.raw = {{"memory.enable_memory_arena_shrinkage", "abacus:0"}}};
  EXPECT_THAT(error_of([&] { unfolded.run({{"x", ramp({2})}}, shrink); }).what(),
              testing::HasSubstr("abacus"));
}

TEST_P(Options, ProfilingWritesATraceOnce) {
  const Scratch scratch;
  const Session session = open("relu", {.profiling = scratch / "跟踪"});
  session.bind().run();
  const std::filesystem::path trace = session.end_profiling();
  EXPECT_EQ(trace.parent_path(), scratch.path());
  EXPECT_THAT(platform::read_text(trace).value_or(""), testing::HasSubstr("\"Relu\""));
  EXPECT_FINDING(session.end_profiling(), Code::option_invalid);
  EXPECT_FINDING(open("relu").end_profiling(), Code::option_invalid);
}

TEST_P(Options, EachSessionLogsToItsOwnCallbackAtItsOwnLevel) {
  std::vector<LogLevel> few;
  std::vector<LogLevel> many;
  std::string warnings;
  const Session quiet = open("lookup", {.log = [&](LogLevel level, std::string_view line) {
                               few.push_back(level);
                               warnings += line;
                             }});
  open("relu", {.log = [&](LogLevel level, std::string_view) { many.push_back(level); },
                .log_level = LogLevel::verbose});
  EXPECT_THAT(few, testing::IsEmpty());
  EXPECT_THAT(many, testing::IsSupersetOf({LogLevel::verbose, LogLevel::info}));

  error_of([&] { quiet.run({{"table", ramp({4})}, {"index", vector_of<std::int64_t>({7})}}); });
  EXPECT_THAT(few, testing::ElementsAre(LogLevel::error));
  EXPECT_THAT(warnings, testing::HasSubstr("out of data bounds"));
}

TEST_P(Options, ALogCallbackMayThrow) {
  const Session session =
      open("relu", {.log = [](LogLevel, std::string_view) { throw std::runtime_error("full"); },
                    .log_level = LogLevel::verbose});
  EXPECT_EQ(session.placement().counts.at("cpu"), 1U);
}

TEST_P(Options, WithoutACallbackNothingIsPrinted) {
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  open("unused_weights");
  open("wrong_rank").run({{"x", ramp({2})}});
  open("relu", {.backends = {Cuda{}, Cpu{}}});
  error_of([] { open("unknown_operator"); });
  error_of([] { open("lookup").run({{"table", ramp({4})}, {"index", vector_of<std::int64_t>({7})}}); });
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "");
}

}  // namespace
}  // namespace ortkit::test
