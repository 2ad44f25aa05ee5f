#include <sched.h>

#include <thread>

#include "base/text.hpp"
#include "platform/cpus.hpp"
#include "platform/file.hpp"
#include "support/runtimes.hpp"

namespace ortkit::test {
namespace {

std::vector<std::filesystem::path> live_threads() {
  return {std::filesystem::directory_iterator("/proc/self/task"), {}};
}

SUITE_ON_EACH_RUNTIME(Threads);

TEST_P(Threads, ShareASessionWithBindingsAndPlainRunsOfTheirOwnShapes) {
  const Session session = open("dense");
  const Value w = ramp({4, 4}, -8);
  std::vector<std::jthread> workers;
  for (const std::int64_t rows : {1, 2, 30, 400}) {
    const Value x = ramp({rows, 4}, -2);
    workers.emplace_back([=, expected = elements(session.run({{"x", x}, {"w", w}})[0])] {
      Binding frame = session.bind();
      frame.set_input("x", x);
      frame.set_input("w", w);
      for (int round = 0; round < 100; ++round) {
        frame.run();
        ASSERT_EQ(elements(frame.output<float>(0)), expected);
        ASSERT_EQ(elements(session.run({{"x", x}, {"w", w}})[0]), expected);
      }
    });
  }
}

TEST_P(Threads, LoadSessionsAtOnceWithoutMixingTheirPlacements) {
  std::vector<std::jthread> loaders;
  for (const auto& entry :
       {std::pair("relu", 1U), std::pair("sum_and_product", 2U), std::pair("ranks", 3U)}) {
    loaders.emplace_back([entry, options = on_runtime()] {
      for (int round = 0; round < 5; ++round)
        EXPECT_EQ(Session(model(entry.first), options).placement().counts.at("cpu"), entry.second);
    });
  }
}

TEST_P(Threads, RunIndependentNodesInParallelOnRequest) {
  const Values outputs =
      open("sum_and_product", {.parallel_nodes = 2}).run({{"a", vector_of({2})}, {"b", vector_of({5})}});
  EXPECT_EQ(elements(outputs["sum"])[0], 7);
  EXPECT_EQ(elements(outputs["product"])[0], 10);
}

TEST(ThreadPool, IsSharedUnlessASessionAsksForItsOwn) {
  std::vector<Session> sessions{Session(model("relu"))};
  const std::size_t shared = live_threads().size();
  for (const int threads : {0, 0, 1})
    sessions.emplace_back(model("relu"), SessionOptions{.threads = threads});
  EXPECT_LE(live_threads().size(), shared);

  const int more = platform::usable_cores() + 2;
  sessions.emplace_back(model("relu"), SessionOptions{.threads = more});
  EXPECT_EQ(live_threads().size(), shared + static_cast<std::size_t>(more) - 1);
}

// Left to count for itself, ONNX Runtime starts a thread for each core, and pins it outside the mask.
[[noreturn]] void exit_with_threads_outside_one_cpu(const SessionOptions& options, std::size_t expected) {
  const int cpu = ::sched_getcpu();
  cpu_set_t mask{};
  CPU_SET(cpu, &mask);
  ::sched_setaffinity(0, sizeof mask, &mask);
  const std::size_t before = live_threads().size();
  const Session session(model("relu"), options);
  session.bind().run();
  int escaped = 0;
  for (const std::filesystem::path& thread : live_threads()) {
    escaped += !text::contains(platform::read_text(thread / "status").value_or(""),
                               "Cpus_allowed_list:\t" + std::to_string(cpu) + "\n");
  }
  std::_Exit(live_threads().size() - before == expected - 1 ? escaped : 100);
}

TEST_P(Threads, StayWithinTheAffinityMask) {
  testing::GTEST_FLAG(death_test_style) = "threadsafe";  // a fresh process, with no pool yet
  EXPECT_EXIT(exit_with_threads_outside_one_cpu(on_runtime(), 1), testing::ExitedWithCode(0), "");
  EXPECT_EXIT(exit_with_threads_outside_one_cpu(on_runtime({.threads = 3}), 3), testing::ExitedWithCode(0),
              "");
}

}  // namespace
}  // namespace ortkit::test
