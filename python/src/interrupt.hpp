#pragma once

#include <atomic>
#include <mutex>
#include <stop_token>

namespace ortkit::python {

/// Turns SIGINT into a stop request for what the main thread is running.
///
/// Python's handler only sets a flag, which the main thread cannot see during a run. So a handler of ours
/// goes in front of it. That may not take locks, so a thread makes the request. The thread also puts the
/// handler back after `signal.signal`, which spares each run a system call.
///
/// Only the main thread calls this, and it is never destroyed.
class Interrupt {
 public:
  /// Whether SIGINT has come since the last call. If so, tokens from now on are fresh.
  bool take();

  /// The token is stopped by a SIGINT that comes before `end`.
  std::stop_token begin();
  void end() { running_.store(running_.load(std::memory_order_relaxed) - 1, std::memory_order_relaxed); }

 private:
  void wake();
  void watch();

  std::mutex mutex_;  // for replacing `stop_`
  std::stop_source stop_;
  std::atomic<int> running_ = 0;
  std::atomic<bool> watching_ = false;
  bool has_thread_ = false;
};

}  // namespace ortkit::python
