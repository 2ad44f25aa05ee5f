#include <fmt/format.h>

#include <algorithm>

#include "runtime/values.hpp"
#include "session/frame.hpp"

namespace ortkit::session {

using backends::ReplayMode;
using backends::Turn;

void Frame::run(const std::stop_token& stop) {
  if (steady_ && !stop.stop_possible()) {
    OrtStatus* failure = engine_->ort->RunWithBinding(engine_->session.get(), run_options_.get(), io_.get());
    computed_ = failure == nullptr;
    if (computed_) return;
    engine_->ort->ReleaseStatus(failure);
    unbind_outputs();  // the run below tells a shape that changed from a real failure
  }
  try {
    run_checked(stop);
  } catch (const Error& error) {
    const std::shared_ptr<const Engine> failed = engine_;
    try {
      core_->fall_back(*failed, error, [&](std::shared_ptr<const Engine> next) {
        attach(std::move(next));
        run_checked(stop);
      });
    } catch (const Error&) {
      if (engine_ != failed) attach(failed);
      throw;
    }
  }
}

void Frame::run_checked(const std::stop_token& stop) {
  computed_ = steady_ = replayed_ = false;
  check_not_stopped(stop);
  try {
    if (!planned_) plan();
    if (engine_->on_cpu()) {
      execute_on_cpu(stop);
    } else if (!try_graph(stop)) {
      const RunTurn turn(*engine_);
      execute_on_device(run_options_.get(), stop);
    }
    collect();
  } catch (const runtime::Failure& failure) {
    invalidate();
    check_not_stopped(stop);
    throw explain(failure);
  }
  computed_ = true;
  steady_ = engine_->on_cpu() && bound_;
}

// Gives each output its buffer, at the shape that it is expected to have, or leaves it to ONNX Runtime.
void Frame::plan() {
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (!input_specs_[i].optional) given_input(i);
  }
  const Turn turn(engine_->need);
  const std::vector<Shape> shapes = input_shapes();
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    const std::optional<Shape> expected = shapes_->expected(i, shapes);
    if (expected) outputs_[i].buffer.reshape(*expected);
    outputs_[i].in_buffer = expected.has_value();
  }
  planned_ = true;
  bound_ = false;
}

void Frame::unbind_outputs() {
  for (Slot& output : outputs_) output.in_buffer = false;
  bound_ = false;
}

void Frame::bind_inputs() {
  const runtime::Runtime& ort = engine_->ort;
  ort->ClearBoundInputs(io_.get());
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    Slot& slot = inputs_[i];
    if (!slot.in_buffer && !slot.converted) slot.converted = runtime::to_ort(ort, slot.value);
    if (const OrtValue* value = slot.in_buffer ? slot.buffer.ort_value() : slot.converted.get()) {
      ort.check(ort->BindInput(io_.get(), input_specs_[i].name.c_str(), value));
    }
  }
}

void Frame::bind() {
  const runtime::Runtime& ort = engine_->ort;
  if (!io_) io_ = ort.make(ort->ReleaseIoBinding, ort->CreateIoBinding, engine_->session.get());
  bind_inputs();
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    Slot& slot = outputs_[i];
    const char* name = output_specs_[i].name.c_str();
    slot.value = {};
    ort.check(slot.in_buffer ? ort->BindOutput(io_.get(), name, slot.buffer.ort_value())
                             : ort->BindOutputToDevice(io_.get(), name, ort.host_memory()));
  }
  // An output that ONNX Runtime allocates has to be bound anew each time, or the next run would write over
  // it.
  bound_ = std::ranges::all_of(outputs_, &Slot::in_buffer);
}

void Frame::call(OrtRunOptions* options, const std::stop_token& stop) {
  const StopLink link(engine_->ort, options, stop);
  engine_->ort.check(engine_->ort->RunWithBinding(engine_->session.get(), options, io_.get()));
}

void Frame::execute_on_cpu(const std::stop_token& stop) {
  try {
    if (!bound_) bind();
    call(run_options_.get(), stop);
  } catch (const runtime::Failure&) {
    if (stop.stop_requested() || std::ranges::none_of(outputs_, &Slot::in_buffer)) throw;
    unbind_outputs();  // an expected shape may have been wrong
    bind();
    call(run_options_.get(), stop);
  }
}

void Frame::execute_on_device(OrtRunOptions* options, const std::stop_token& stop) {
  backends::DeviceMemory* memory = engine_->memory.get();
  for (Slot& input : inputs_) {
    if (input.in_buffer) input.buffer.upload();
  }
  if (!bound_ || !replayed_) {
    // Binding an input that a node wants elsewhere copies it there and then, so it is bound for every run.
    if (memory != nullptr) memory->wait();
    bound_ ? bind_inputs() : bind();
  }
  call(options, stop);
  for (Slot& output : outputs_) {
    if (output.in_buffer) output.buffer.download();
  }
  if (memory != nullptr) memory->wait();
}

// Captures or replays a graph if this run qualifies.
bool Frame::try_graph(const std::stop_token& stop) {
  const auto on_device = [](const Slot& slot) { return slot.in_buffer && slot.buffer.on_device(); };
  if (engine_->replay == ReplayMode::none || !capture_failure_.empty()) return false;
  if (engine_->replay == ReplayMode::whole) {
    // The engine is this binding's own, its shapes are fixed, and its first run captures.
    const Turn turn(graph_options_id_ == 0 ? Turn::Need::alone : Turn::Need::shared);
    replayed_ = std::exchange(graph_options_id_, 1) == 1;
    execute_on_device(run_options_.get(), stop);
    return true;
  }
  if (!std::ranges::all_of(inputs_, on_device) || !std::ranges::all_of(outputs_, on_device)) return false;

  signature_.clear();
  for (const auto* slots : {&inputs_, &outputs_}) {
    for (const Slot& slot : *slots) {
      signature_.push_back(reinterpret_cast<std::intptr_t>(slot.buffer.device_address()));
      signature_.push_back(std::ssize(slot.buffer.shape()));
      signature_.insert(signature_.end(), slot.buffer.shape().begin(), slot.buffer.shape().end());
    }
  }
  const ReplayPlanner::Step step = graphs_.next(signature_, engine_->graphs);
  if (step == ReplayPlanner::Step::plain) return false;

  const std::scoped_lock lock(engine_->run_mutex);
  const bool capture = step == ReplayPlanner::Step::capture;
  const Turn turn(capture ? Turn::Need::alone_if_free : engine_->need);
  const int id = !capture ? graphs_.id() : turn.alone() ? engine_->graphs.take() : 0;
  if (id == 0) return false;
  if (id != graph_options_id_) graph_options_ = engine_->run_options({}, id);
  graph_options_id_ = id;
  replayed_ = !capture;
  try {
    // A capture that was stopped halfway would leave the stream capturing.
    execute_on_device(graph_options_.get(), capture ? std::stop_token() : stop);
  } catch (const runtime::Failure& failure) {
    if (!capture) throw;
    capture_failure_ = failure.message;
    engine_->graphs.forfeit();
    return false;
  }
  graphs_.captured(id);
  return true;
}

// Takes the outputs that ONNX Runtime allocated. One whose shape is now known moves into its buffer at once,
// so that the next run has nothing left to set up.
void Frame::collect() {
  if (bound_) return;
  const runtime::Runtime& ort = engine_->ort;
  const Turn turn(engine_->need);
  OrtValue** values = nullptr;
  const auto count =
      ort.get<std::size_t>(ort->GetBoundOutputValues, io_.get(), ort.host_allocator(), &values);
  std::vector<runtime::Handle<OrtValue>> results;
  for (OrtValue* value : std::span(values, count))
    results.emplace_back(value, runtime::Releaser<OrtValue>{ort->ReleaseValue});
  ort.host_allocator()->Free(ort.host_allocator(), values);

  const std::vector<Shape> shapes = input_shapes();
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    Slot& slot = outputs_[i];
    if (slot.in_buffer) continue;
    const Value result = runtime::from_ort(ort, std::move(results[i]));
    if (result.kind() == Kind::tensor) shapes_->observe(i, shapes, result.shape());
    if (shapes_->expected(i, shapes)) {
      slot.buffer.reshape(result.shape());
      std::ranges::copy(result.bytes(), slot.buffer.host().begin());
      slot.in_buffer = true;
    } else {
      slot.value = engine_->ports.echoes(output_specs_[i].name) ? result.clone() : result;
    }
  }
  if (std::ranges::all_of(outputs_, &Slot::in_buffer)) bind();
}

Replay Frame::replay() const {
  if (replayed_ && computed_) return {.active = true};
  if (!engine_->replay_obstacle.empty()) return {.reason = engine_->replay_obstacle};
  if (!capture_failure_.empty()) return {.reason = "the capture failed: " + capture_failure_};
  if (engine_->replay == ReplayMode::none)
    return {.reason = "tensorrt replays only a model whose shapes are all fixed"};
  if (!engine_->graphs.remaining())
    return {.reason = fmt::format("the session has captured its {} graphs", GraphBudget::most)};
  return {.reason =
              "a shape is replayed once it has repeated on one thread, and has been captured while the GPU "
              "was free"};
}

}  // namespace ortkit::session
