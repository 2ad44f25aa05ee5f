// Many threads, with cancellations, deadlines and bad inputs. `make soak` sets ORTKIT_SOAK_REQUESTS.

#include <array>
#include <atomic>
#include <deque>
#include <iostream>
#include <random>
#include <thread>

#include "base/text.hpp"
#include "platform/system.hpp"
#include "pool/requests.hpp"

namespace ortkit::test {
namespace {

constexpr int soak_threads = 32;
constexpr int soak_rounds = 5;

struct SoakTally {
  std::atomic<std::uint64_t> succeeded, failed, cancelled, timed_out, refused, wrong;

  std::uint64_t answered() const { return succeeded + failed + cancelled + timed_out; }
};

// One request, and what may become of it.
struct SoakRequest {
  enum class Fault { none, index, name };

  SoakRequest(int id, std::mt19937& random) {
    const auto below = [&](unsigned count) { return static_cast<std::int64_t>(random() % count); };
    lookup = {.id = static_cast<float>(id % 2'000'000),
              .rows = 1 + below(3),
              .width = 3 + below(2),
              .index = below(4),
              .gain = static_cast<float>(1 + below(2))};
    const std::int64_t dice = below(50);
    fault = dice == 0 ? Fault::index : dice == 1 ? Fault::name : Fault::none;
    if (fault == Fault::index) lookup.index = 1000 + id;
    if (below(8) == 0) options.deadline = after(std::chrono::microseconds(below(5000)));
    if (below(8) == 0) options.stop = stop.get_token();
  }

  // An error about either fault quotes this, which no other request shares.
  std::string mark() const {
    return fault == Fault::index ? std::to_string(lookup.index) : "'extra" + std::to_string(lookup.id);
  }

  Values inputs() const {
    Values values = lookup.inputs();
    if (fault == Fault::name) values.add(mark().substr(1), values["x"]);
    return values;
  }

  bool may_end_with(const Error& error) const {
    if (error.code() == Code::cancelled) return options.stop.stop_requested();
    if (error.code() == Code::timeout) return options.deadline && *options.deadline <= after(0s);
    return fault != Fault::none && text::contains(error.what(), mark());
  }

  void judge(const Values& outputs, const Error* error, SoakTally& tally) const {
    if (error == nullptr) {
      ++(fault == Fault::none && lookup.answered_by(outputs) ? tally.succeeded : tally.wrong);
    } else if (!may_end_with(*error)) {
      ++tally.wrong;
    } else {
      ++(error->code() == Code::cancelled ? tally.cancelled
         : error->code() == Code::timeout ? tally.timed_out
                                          : tally.failed);
    }
  }

  Lookup lookup;
  Fault fault = Fault::none;
  std::stop_source stop;
  RequestOptions options;
};

// Keeps a few requests in flight, half with futures and half with callbacks.
void soak_caller(Pool& pool, int first_id, int count, SoakTally& tally) {
  std::mt19937 random(static_cast<unsigned>(first_id));
  // A shared future outlives the catch block. ThreadSanitizer sees that reference, but not the exception's
  // own.
  std::deque<std::pair<SoakRequest, std::shared_future<Values>>> flying;
  const auto land_oldest = [&] {
    const auto& [request, future] = flying.front();
    try {
      if (future.valid()) request.judge(future.get(), nullptr, tally);
    } catch (const Error& error) {
      request.judge({}, &error, tally);
    }
    flying.pop_front();
  };

  for (int id = first_id; id < first_id + count; ++id) {
    auto& [request, future] = flying.emplace_back(SoakRequest(id, random), std::shared_future<Values>());
    try {
      if (id % 2 == 0) {
        future = pool.submit(request.inputs(), request.options);
      } else {
        const auto judge = [own = request, &tally](const Values& outputs, const Error* error) {
          own.judge(outputs, error, tally);
        };
        pool.submit(request.inputs(), judge, request.options);
      }
    } catch (const Error& error) {
      ++(error.code() == Code::timeout && request.may_end_with(error) ? tally.refused : tally.wrong);
    }
    flying[random() % flying.size()].first.stop.request_stop();
    if (flying.size() > 4) land_oldest();
  }
  while (!flying.empty()) land_oldest();
}

void soak(std::optional<Batching> batching) {
  const std::optional<int> asked = text::parse<int>(platform::get_env("ORTKIT_SOAK_REQUESTS").value_or(""));
  const int each = asked.value_or(8000) / (soak_threads * soak_rounds);
  SoakTally tally{};
  Pool pool(pool_session("pool_lookup"), {.workers = 3, .capacity = 64, .batching = std::move(batching)});

  std::array<std::uint64_t, soak_rounds> peaks{};
  int next_id = 0;
  for (std::uint64_t& peak : peaks) {
    std::array<std::jthread, soak_threads> callers;
    for (std::jthread& caller : callers)
      caller = std::jthread(soak_caller, std::ref(pool), std::exchange(next_id, next_id + each), each,
                            std::ref(tally));
    for (std::jthread& caller : callers) {
      const PoolStats now = pool.stats();
      EXPECT_EQ(now.accepted,
                now.queued + now.running + now.succeeded + now.failed + now.cancelled + now.timed_out);
      EXPECT_LE(now.queued, 64);
      caller.join();
    }
    peak = platform::peak_memory();
  }
  pool.shutdown();

  const PoolStats stats = pool.stats();
  EXPECT_EQ(tally.wrong, 0);
  EXPECT_EQ(tally.answered() + tally.refused, next_id);
  EXPECT_EQ(stats.succeeded, tally.succeeded);
  EXPECT_EQ(stats.failed, tally.failed);
  EXPECT_EQ(stats.cancelled, tally.cancelled);
  EXPECT_EQ(stats.timed_out, tally.timed_out);
  EXPECT_EQ(stats.refused, tally.refused);
  EXPECT_GT(std::min({stats.succeeded, stats.failed, stats.cancelled, stats.timed_out}), 0);
  if (!asked) return;

  std::cout << next_id << " requests: " << stats.succeeded << " right, " << stats.failed << " failed, "
            << stats.cancelled << " cancelled, " << stats.timed_out << " timed out, " << stats.refused
            << " timed out waiting for room, " << tally.wrong << " wrong; " << stats.runs
            << " runs\npeak memory after each fifth:";
  for (const std::uint64_t peak : peaks) std::cout << "  " << text::byte_size(peak);
  std::cout << '\n';
  EXPECT_LT(peaks.back() - peaks.front(), 4 << 20);
}

TEST(PoolSoak, Plain) { soak(std::nullopt); }
TEST(PoolSoak, Batched) { soak(Batching{.max_delay = 300us}); }

}  // namespace
}  // namespace ortkit::test
