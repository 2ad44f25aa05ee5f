#include <chrono>
#include <limits>
#include <thread>

#include "support/runtimes.hpp"

namespace ortkit::test {
namespace {

constexpr std::int64_t for_ever = std::numeric_limits<std::int64_t>::max();

SUITE_ON_EACH_RUNTIME(Cancellation);

Values repeat_inputs(std::int64_t times) {
  return {{"times", Value::copy(std::vector{times}, {})}, {"x", vector_of({0})}};
}

// Calls `run` with a token that is stopped once the run is, most likely, under way.
template <class Run>
void stop_during(const Run& run) {
  std::stop_source source;
  const std::jthread stopper([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
    source.request_stop();
  });
  EXPECT_FINDING(run(source.get_token()), Code::cancelled);
}

TEST_P(Cancellation, EndsAnEndlessRunAndSparesTheNext) {
  const Session session = open("repeat");
  stop_during([&](const std::stop_token& stop) { session.run(repeat_inputs(for_ever), {.stop = stop}); });
  stop_during([&](const std::stop_token& stop) {
    session.run_into(repeat_inputs(for_ever), {{"y", ramp({1})}}, {.stop = stop});
  });
  EXPECT_THAT(elements(session.run(repeat_inputs(3))[0]), testing::ElementsAre(3));
}

TEST_P(Cancellation, EndsABindingsRunAndSparesTheNext) {
  Binding frame = open("repeat").bind();
  frame.run();
  frame.input<std::int64_t>("times")[0] = for_ever;
  stop_during([&](const std::stop_token& stop) { frame.run(stop); });
  EXPECT_FINDING(frame.output<float>("y"), Code::input_mismatch);

  frame.input<std::int64_t>("times")[0] = 3;
  frame.run();
  EXPECT_EQ(frame.output<float>("y")[0], 3);
}

TEST_P(Cancellation, CountsBeforeARunButNotAfterIt) {
  const Session session = open("relu");
  Binding frame = session.bind();
  std::stop_source source;
  frame.run(source.get_token());
  source.request_stop();
  frame.run();
  EXPECT_FINDING(frame.run(source.get_token()), Code::cancelled);
  EXPECT_FINDING(session.run({{"x", ramp({16})}}, {.stop = source.get_token()}), Code::cancelled);
}

}  // namespace
}  // namespace ortkit::test
