#include "process.hpp"

#include <atomic>
#include <chrono>
#include <thread>

#include "interrupt.hpp"

namespace ortkit::python {
namespace {

// The GIL guards all but `exiting`. Nothing here has a destructor, since threads outlive static objects.
int calls_in_progress = 0;
unsigned long main_thread = 0;
unsigned long exiting_thread = 0;
std::atomic<bool> exiting = false;
std::stop_source* exit_stop = nullptr;
Interrupt* interrupt = nullptr;

void end_thread_if_exiting() {
  if (!exiting || PyThread_get_thread_ident() == exiting_thread) return;
  PyErr_SetNone(PyExc_SystemExit);
  throw nb::python_error();
}

void check_signals() {
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

// Also for the child of a fork, which has none of the parent's other threads, and leaves their state alone.
void begin_process(unsigned long main) {
  main_thread = main;
  calls_in_progress = 0;
  exit_stop = new std::stop_source;
  interrupt = new Interrupt;
}

void begin_exit() {
  exiting_thread = PyThread_get_thread_ident();
  exiting = true;
  exit_stop->request_stop();
}

void wait_for_calls() {
  while (calls_in_progress > 0) {
    const nb::gil_scoped_release unlocked;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace

Call::Call() {
  end_thread_if_exiting();
  ++calls_in_progress;
}

Call::~Call() { --calls_in_progress; }

bool is_exiting() { return exiting; }

std::shared_ptr<const void> keep_alive(nb::handle object) {
  return {object.inc_ref().ptr(), [](PyObject* held) {
            if (exiting) return;
            if (const nb::gil_scoped_acquire locked{}) Py_DECREF(held);
          }};
}

void destroy_without_gil(std::shared_ptr<void> object) noexcept {
  if (exiting) return;
  without_gil([&] { object.reset(); });
}

Attempt::Attempt(const std::stop_source* stop)
    : on_main_thread_(PyThread_get_thread_ident() == main_thread), stop_(stop) {
  if (on_main_thread_ && interrupt->take()) check_signals();
  token_ = on_main_thread_ ? interrupt->begin() : exiting ? std::stop_token() : exit_stop->get_token();
  if (stop == nullptr) return;
  const std::stop_source either;
  from_process_.emplace(token_, Forward{either});
  from_caller_.emplace(stop->get_token(), Forward{either});
  token_ = either.get_token();
}

Attempt::~Attempt() {
  if (on_main_thread_) interrupt->end();
}

bool Attempt::should_repeat(const Error& error) const {
  if (error.code() != Code::cancelled || !token_.stop_requested()) return false;
  end_thread_if_exiting();
  check_signals();
  if (!on_main_thread_ || (stop_ != nullptr && stop_->stop_requested())) return false;
  nb::module_::import_("ortkit._process").attr("after_quiet_interrupt")();
  return true;
}

void define_process(nb::module_& module) {
  using namespace nb::literals;
  module.def("begin_process", begin_process, "main_thread"_a);
  module.def("begin_exit", begin_exit);
  module.def("wait_for_calls", wait_for_calls);
  module.def("is_idle", [] { return calls_in_progress == 0; });
  module.def("leak", [](nb::handle object) { object.inc_ref(); }, "object"_a);

  nb::class_<std::stop_source>(module, "Stop")
      .def(nb::init<>())
      .def("request", [](std::stop_source& self) { self.request_stop(); })
      .def("requested", [](const std::stop_source& self) { return self.stop_requested(); });
}

}  // namespace ortkit::python
