#include "binding.hpp"

#include <nanobind/stl/vector.h>

#include <memory>
#include <string>

#include "process.hpp"
#include "records.hpp"
#include "values.hpp"

namespace ortkit::python {
namespace {

// A name or a position, which unlike a `Key` owns the name.
class OwnedKey {
 public:
  explicit OwnedKey(nb::handle key) {
    if (PyUnicode_Check(key.ptr())) {
      name_ = text_of(key);
    } else if (index_ = PyNumber_AsSsize_t(key.ptr(), nullptr); PyErr_Occurred() != nullptr) {
      throw nb::python_error();
    }
  }
  operator Key() const { return index_ ? Key(*index_) : Key(name_); }

 private:
  std::string name_;
  std::optional<Py_ssize_t> index_;
};

// A binding that refuses a second thread, since Python code should not be able to corrupt memory.
class GuardedBinding {
 public:
  GuardedBinding(Binding binding, bool on_cpu)
      : binding_(std::make_shared<Binding>(std::move(binding))), on_cpu_(on_cpu) {}
  GuardedBinding(GuardedBinding&&) = default;
  ~GuardedBinding() {
    if (binding_) destroy_without_gil(std::move(binding_));
  }

  void run(const std::stop_source* stop) {
    const Claim claim(state_);
    stoppable(stop, [&](const std::stop_token& token) { binding_->run(token); });
  }

  template <class Work>
  auto change(const Work& work) {
    const Claim claim(state_);
    return without_gil([&] { return work(*binding_); });
  }

  template <class Work>
  auto look(const Work& work) {
    if (!on_cpu_) return change(work);
    const Claim claim(state_);
    return work(*binding_);
  }

  bool on_cpu() const { return on_cpu_; }
  void mark_forked() { state_ = State::forked; }

 private:
  enum class State { idle, busy, forked };  // the GIL guards it

  class Claim {
   public:
    explicit Claim(State& state) : state_(state) {
      if (state != State::idle) refuse(state);
      state = State::busy;
    }
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim() { state_ = State::idle; }

   private:
    State& state_;
  };

  [[noreturn]] static void refuse(State state) {
    const bool busy = state == State::busy;
    throw Error(
        {.code = Code::option_invalid,
         .subject = "binding",
         .summary =
             busy ? "the binding is in use by another thread"
                  : "the binding was made before a fork, and its session's threads are not in this process",
         .fix = {busy ? "give each thread a binding of its own, or use a Pool"
                      : "call bind again in this process"}});
  }

  std::shared_ptr<Binding> binding_;
  bool on_cpu_;
  State state_ = State::idle;
};

// Each of these makes a Python method from one of `Binding`'s.

template <auto method>
void plain_method(GuardedBinding& self) {
  self.change([](Binding& binding) { (binding.*method)(); });
}

template <auto method, class Argument>
void keyed_method(GuardedBinding& self, nb::handle key, const Argument& argument) {
  self.change([&, key = OwnedKey(key)](Binding& binding) { (binding.*method)(key, argument); });
}

template <auto method>
nb::object view_method(GuardedBinding& self, nb::handle key) {
  return to_object(self.look([key = OwnedKey(key)](Binding& binding) { return (binding.*method)(key); }));
}

template <auto method>
Value device_method(GuardedBinding& self, nb::handle key) {
  return self.look([key = OwnedKey(key)](Binding& binding) { return (binding.*method)(key); });
}

template <auto method>
std::size_t count_method(GuardedBinding& self) {
  return self.look([](const Binding& binding) { return (binding.*method)(); });
}

void start_run(GuardedBinding& self) {
  if (self.on_cpu()) return self.run(nullptr);  // the same, but Ctrl-C can stop it
  plain_method<&Binding::start>(self);
}

void carry_state(GuardedBinding& self, nb::handle output, nb::handle input) {
  self.change([from = OwnedKey(output), to = OwnedKey(input)](Binding& binding) { binding.carry(from, to); });
}

nb::dict save_state(GuardedBinding& self) {
  return to_objects(self.change([](Binding& binding) { return binding.save_state(); }));
}

void restore_state(GuardedBinding& self, const nb::dict& state) {
  self.change([values = values_of(state)](Binding& binding) { binding.restore_state(values); });
}

void keep_on_device(GuardedBinding& self, nb::handle output) {
  self.change([key = OwnedKey(output)](Binding& binding) { binding.keep_on_device(key); });
}

nb::object replay_of(GuardedBinding& self) {
  const Replay replay = self.look([](const Binding& binding) { return binding.replay(); });
  return record("Replay", replay.active, replay.reason);
}

}  // namespace

nb::object wrap_binding(Binding binding, bool on_cpu) {
  return nb::cast(GuardedBinding(std::move(binding), on_cpu));
}

void define_binding(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<GuardedBinding>(module, "Binding", nb::is_weak_referenceable())
      .def("run", [](GuardedBinding& self) { self.run(nullptr); })
      .def("run_until", &GuardedBinding::run, "stop"_a.none())
      .def("start", start_run)
      .def("wait", plain_method<&Binding::wait>)
      .def("input", view_method<&Binding::input_value>)
      .def("output", view_method<&Binding::output_value>)
      .def("reshape", keyed_method<&Binding::reshape, Shape>, "key"_a, "shape"_a)
      .def("reserve", keyed_method<&Binding::reserve, Shape>, "key"_a, "shape"_a)
      .def("set_input", keyed_method<&Binding::set_input, Value>, "key"_a, "value"_a)
      .def("borrow_input", keyed_method<&Binding::borrow_input, Value>, "key"_a, "value"_a)
      .def("borrow_output", keyed_method<&Binding::borrow_output, Value>, "key"_a, "value"_a)
      .def("carry", carry_state, "output"_a, "input"_a)
      .def("reset_state", plain_method<&Binding::reset_state>)
      .def("save_state", save_state)
      .def("restore_state", restore_state, "state"_a)
      .def("keep_on_device", keep_on_device, "key"_a)
      .def("device_input", device_method<&Binding::device_input>, "key"_a)
      .def("device_output", device_method<&Binding::device_output>, "key"_a)
      .def("transfers", count_method<&Binding::transfers>)
      .def("allocations", count_method<&Binding::allocations>)
      .def("replay", replay_of)
      .def("mark_forked", &GuardedBinding::mark_forked);
}

}  // namespace ortkit::python
