#include <thread>

#include "every_backend/backends.hpp"

namespace ortkit::test {
namespace {

TEST_P(EveryBackend, ServesThreadsThatShareASession) {
  const Session session = open("relu_any");
  std::vector<std::jthread> workers;
  for (const std::int64_t rows : {1, 2, 3, 40}) {
    workers.emplace_back([&session, rows] {
      for (int life = 0; life < 3; ++life) {
        Binding frame = session.bind();
        for (int round = 0; round < 6; ++round) {
          const Value x = ramp({rows, 3}, static_cast<float>(round));
          frame.set_input("x", x);
          frame.run();
          ASSERT_EQ(elements(frame.output<float>(0)), elements(x));
          ASSERT_EQ(elements(session.run({{"x", x}})[0]), elements(x));
        }
      }
    });
  }
}

TEST_P(EveryBackend, LoadsAndDropsSessionsWhileAnotherRuns) {
  Binding frame = open("relu").bind();
  const std::jthread runner([&frame](const std::stop_token& stop) {
    for (int round = 0; !stop.stop_requested(); ++round) {
      frame.input<float>(0)[0] = static_cast<float>(round % 100);
      frame.run();
      ASSERT_EQ(frame.output<float>(0)[0], frame.input<float>(0)[0]);
      std::this_thread::yield();
    }
  });
  for (int round = 0; round < 3; ++round)
    expect_close(open("doubled").run({{"x", ramp({1}, 3)}})[0], vector_of({3, 3}));
}

TEST_P(EveryBackend, LetsABindingMoveBetweenThreads) {
  Binding frame = open("relu").bind();
  for (int worker = 0; worker < 3; ++worker) {
    std::thread([&] {
      for (int round = 0; round < 5; ++round) {
        frame.input<float>(0)[0] += 1;
        frame.run();
        ASSERT_EQ(frame.output<float>(0)[0], frame.input<float>(0)[0]);
      }
    }).join();
  }
}

}  // namespace
}  // namespace ortkit::test
