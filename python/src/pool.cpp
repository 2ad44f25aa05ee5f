#include "ortkit/pool.hpp"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <condition_variable>
#include <mutex>
#include <thread>

#include "process.hpp"
#include "records.hpp"
#include "session.hpp"
#include "values.hpp"

namespace ortkit::python {
namespace {

using Seconds = std::chrono::duration<double>;

struct Ticket {
  std::uint64_t number = 0;
  Values inputs{};  // released by the thread that takes the answer, since that needs the GIL
  Values outputs{};
  std::optional<Error> error{};
  std::optional<std::stop_callback<Attempt::Forward>> from_caller{};
};

// A pool whose workers never wait for the GIL. They leave their answers for one Python thread to take.
class AnsweringPool {
 public:
  AnsweringPool(const std::vector<const LoadedSession*>& sessions, const PoolOptions& options) {
    std::vector<Session> copies;
    for (const LoadedSession* session : sessions) copies.push_back(**session);
    pool_ = without_gil([&] { return std::make_shared<Pool>(copies, options); });
  }

  ~AnsweringPool() {
    if (closer_.joinable()) closer_.join();  // `take` has seen its last step
    destroy_without_gil(std::move(pool_));
  }

  void submit(std::uint64_t number, const nb::dict& inputs, std::optional<double> timeout,
              const std::stop_source& stop) {
    const Call call;
    RequestOptions options;
    if (timeout) {
      options.deadline = std::chrono::steady_clock::now() +
                         std::chrono::duration_cast<std::chrono::steady_clock::duration>(Seconds(*timeout));
    }
    auto ticket = std::make_shared<Ticket>();
    ticket->number = number;
    ticket->inputs = values_of(inputs);
    // Ctrl-C ends the wait for room, but leaves alone the requests that were accepted.
    stoppable(nullptr, [&](const std::stop_token& interrupted) {
      const std::stop_source request;
      const std::stop_callback while_waiting(interrupted, Attempt::Forward{request});
      ticket->from_caller.emplace(stop.get_token(), Attempt::Forward{request});
      options.stop = request.get_token();
      pool_->submit(
          ticket->inputs,
          [this, ticket](Values outputs, const Error* error) mutable {
            ticket->outputs = std::move(outputs);
            if (error != nullptr) ticket->error = *error;
            post([&] { answered_.push_back(std::move(ticket)); });
          },
          options);
    });
  }

  /// Waits for pairs of a number and its outputs or error. Empty once the pool has closed.
  nb::list take() {
    const Call call;
    const std::vector<std::shared_ptr<Ticket>> tickets = without_gil([&] {
      std::unique_lock lock(mutex_);
      posted_.wait(lock, [&] { return closed_ || !answered_.empty(); });
      return std::exchange(answered_, {});
    });
    nb::list answers;
    for (const auto& ticket : tickets) answers.append(nb::make_tuple(ticket->number, outcome(*ticket)));
    return answers;
  }

  /// Returns at once, so that a finaliser may call it.
  void close() {
    if (closer_.joinable()) return;
    closer_ = std::thread([this] {
      pool_->shutdown(Shutdown::finish);
      post([&] { closed_ = true; });
    });
  }

  void cancel() {
    without_gil([&] { pool_->shutdown(Shutdown::cancel); });
  }

  nb::object stats() const {
    const PoolStats is = pool_->stats();
    return record("PoolStats", is.accepted, is.queued, is.running, is.succeeded, is.failed, is.cancelled,
                  is.timed_out, is.refused, is.runs, is.replayed, Seconds(is.p50).count(),
                  Seconds(is.p90).count(), Seconds(is.p99).count(), Seconds(is.slowest).count());
  }

 private:
  static nb::object outcome(const Ticket& ticket) try {
    return ticket.error ? to_python(*ticket.error) : to_objects(ticket.outputs);
  } catch (const nb::python_error& error) {
    return nb::borrow(error.value());
  }

  template <class Change>
  void post(const Change& change) {
    const std::scoped_lock lock(mutex_);
    change();
    posted_.notify_one();
  }

  std::mutex mutex_;
  std::condition_variable posted_;
  std::vector<std::shared_ptr<Ticket>> answered_;
  bool closed_ = false;
  std::shared_ptr<Pool> pool_;
  std::thread closer_;
};

void set_batching(PoolOptions& options, int max_rows, std::int64_t microseconds,
                  std::map<std::string, std::optional<int>> axes, const nb::dict& sample) {
  options.batching = Batching{.max_rows = max_rows,
                              .max_delay = std::chrono::microseconds(microseconds),
                              .axes = std::move(axes),
                              .sample = values_of(sample)};
}

}  // namespace

void define_pool(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<PoolOptions>(module, "PoolOptions")
      .def(nb::init<>())
      .def_rw("workers", &PoolOptions::workers)
      .def_rw("capacity", &PoolOptions::capacity)
      .def_rw("outputs", &PoolOptions::outputs)
      .def("refuse_when_full", [](PoolOptions& self) { self.when_full = WhenFull::refuse; })
      .def("set_batching", set_batching, "max_rows"_a, "microseconds"_a, "axes"_a, "sample"_a);

  nb::class_<AnsweringPool>(module, "Pool")
      .def(nb::init<const std::vector<const LoadedSession*>&, const PoolOptions&>(), "sessions"_a,
           "options"_a)
      .def("submit", &AnsweringPool::submit, "number"_a, "inputs"_a, "timeout"_a.none(), "stop"_a)
      .def("take", &AnsweringPool::take)
      .def("close", &AnsweringPool::close)
      .def("cancel", &AnsweringPool::cancel)
      .def("stats", &AnsweringPool::stats);
}

}  // namespace ortkit::python
