#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "session/pool/queue.hpp"

namespace ortkit::session {

/// What is behind a `Pool`: a queue, its workers, and a watcher that answers the requests that are cancelled
/// or time out while every worker is busy.
class Crew {
 public:
  Crew(const std::vector<Session>& sessions, const PoolOptions& options);
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew();

  void submit(Values inputs, Recipient recipient, const RequestOptions& options);
  void shutdown(Shutdown how);
  PoolStats stats() const { return queue_->stats(); }

 private:
  void start(std::function<void()> duty);

  // Each thread shares it, because a callback may destroy the pool.
  std::shared_ptr<RequestQueue> queue_;
  std::mutex join_mutex_;
  std::vector<std::thread> threads_;
};

}  // namespace ortkit::session
