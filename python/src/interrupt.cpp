#include "interrupt.hpp"

#include <Python.h>

#include <chrono>
#include <csignal>
#include <system_error>
#include <thread>

namespace ortkit::python {
namespace {

constexpr std::chrono::milliseconds watch_interval(20);
constexpr int idle_intervals = 50;  // after these, the thread sleeps until the next run

std::atomic<bool> signalled = false;
std::atomic<void (*)(int)> next_handler = nullptr;

#ifdef HAVE_SIGACTION

std::atomic<void (*)(int, siginfo_t*, void*)> next_action = nullptr;
std::atomic<bool> forwarding = false;

void on_sigint(int number, siginfo_t* info, void* context) {
  if (forwarding.exchange(true)) {
    // The next handler is another library's, which once went in front of ours, and is calling it back.
    PyErr_SetInterrupt();
    return;
  }
  if (const auto action = next_action.load()) {
    action(number, info, context);
  } else if (const auto handler = next_handler.load()) {
    handler(number);
  }
  signalled = true;
  forwarding = false;
}

void hook_sigint() {
  struct sigaction current = {};
  sigaction(SIGINT, nullptr, &current);
  if (current.sa_handler == SIG_DFL || current.sa_handler == SIG_IGN || current.sa_sigaction == on_sigint)
    return;
  const bool takes_info = (current.sa_flags & SA_SIGINFO) != 0;
  next_action = takes_info ? current.sa_sigaction : nullptr;
  next_handler = takes_info ? nullptr : current.sa_handler;
  forwarding = false;

  struct sigaction ours = current;
  ours.sa_sigaction = on_sigint;
  ours.sa_flags |= SA_SIGINFO;
  struct sigaction replaced = {};
  sigaction(SIGINT, &ours, &replaced);
  if (replaced.sa_handler != current.sa_handler) sigaction(SIGINT, &replaced, nullptr);  // changed meanwhile
}

#else

// Python's handler installs itself again, so ours goes back in front of it at the next interval.
void on_sigint(int number) {
  next_handler.load()(number);
  signalled = true;
}

void hook_sigint() {
  const PyOS_sighandler_t current = PyOS_getsig(SIGINT);
  if (current == SIG_DFL || current == SIG_IGN || current == SIG_ERR || current == on_sigint) return;
  next_handler = current;
  PyOS_setsig(SIGINT, on_sigint);
}

#endif

}  // namespace

bool Interrupt::take() {
  if (!signalled.load(std::memory_order_relaxed)) return false;
  const std::scoped_lock lock(mutex_);
  signalled = false;
  stop_ = {};
  return true;
}

std::stop_token Interrupt::begin() {
  ++running_;
  if (!watching_) wake();
  return stop_.get_token();
}

void Interrupt::wake() try {
  hook_sigint();
  watching_ = true;
  watching_.notify_one();
  if (!has_thread_) std::thread([this] { watch(); }).detach();
  has_thread_ = true;
} catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): Ctrl-C then waits for the run's end
}

void Interrupt::watch() {
  for (int idle = 0;; ++idle) {
    std::this_thread::sleep_for(watch_interval);
    if (idle >= idle_intervals) {
      watching_ = false;
      if (running_ == 0) watching_.wait(false);
      watching_ = true;
      idle = 0;
    }
    if (running_ == 0) continue;
    idle = 0;
    hook_sigint();
    const std::scoped_lock lock(mutex_);
    if (signalled) stop_.request_stop();
  }
}

}  // namespace ortkit::python
