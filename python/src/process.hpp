#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <utility>

#include "module.hpp"
#include "ortkit/error.hpp"

// Living in an interpreter: the GIL, Ctrl-C, exit and fork.
namespace ortkit::python {

/// Spans whatever may release the GIL, as any call of Python code may. The interpreter's exit waits for
/// these, because ONNX Runtime does not survive an exit during a run, nor C++ frames the way that Python ends
/// a daemon thread. Once the exit has begun, other threads get `SystemExit`.
class Call {
 public:
  Call();
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();
};

/// Whether the interpreter is ending, so that no thread may ask for the GIL. Any thread may call this.
bool is_exiting();

/// Holds a reference that any thread may drop.
std::shared_ptr<const void> keep_alive(nb::handle object);

template <class Work>
auto without_gil(const Work& work) {
  const Call call;
  const nb::gil_scoped_release unlocked;
  return work();
}

/// Destroys without the GIL, which the threads that a destructor joins may need for a log line.
void destroy_without_gil(std::shared_ptr<void> object) noexcept;

/// One try at something that can be stopped: by the caller, by the exit, and on the main thread by Ctrl-C.
class Attempt {
 public:
  /// `stop` may be null.
  explicit Attempt(const std::stop_source* stop);
  Attempt(const Attempt&) = delete;
  Attempt& operator=(const Attempt&) = delete;
  ~Attempt();

  const std::stop_token& token() const { return token_; }

  /// Throws `SystemExit` or what a signal's handler raises, if that is why it failed. True if the handler
  /// raised nothing, so that the work should start again, as a system call would.
  bool should_repeat(const Error& error) const;

  struct Forward {
    std::stop_source to;
    void operator()() noexcept { to.request_stop(); }
  };

 private:
  Call call_;
  bool on_main_thread_;
  const std::stop_source* stop_;
  std::stop_token token_;
  std::optional<std::stop_callback<Forward>> from_process_;
  std::optional<std::stop_callback<Forward>> from_caller_;
};

/// Calls `work(stop_token)` without the GIL.
template <class Work>
auto stoppable(const std::stop_source* stop, const Work& work) {
  for (;;) {
    const Attempt attempt(stop);
    try {
      const nb::gil_scoped_release unlocked;
      return work(attempt.token());
    } catch (const Error& error) {
      if (!attempt.should_repeat(error)) throw;
    }
  }
}

}  // namespace ortkit::python
