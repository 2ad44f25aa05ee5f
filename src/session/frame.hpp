#pragma once

#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "ortkit/binding.hpp"
#include "session/buffer.hpp"
#include "session/core.hpp"
#include "session/output_shapes.hpp"

namespace ortkit::session {

/// What is behind a `Binding`. frame.cpp gives access to its tensors, and frame_run.cpp runs it.
class Frame {
 public:
  Frame(std::shared_ptr<Core> core, std::span<const NamedShape> shapes, std::span<const std::string> outputs);

  void reshape(Key input, const Shape& shape);
  void reserve(Key tensor, const Shape& shape);
  void set_input(Key key, const Value& value);

  std::span<std::byte> input_bytes(Key key, DType dtype);
  std::span<const std::byte> output_bytes(Key key, DType dtype) const;
  const Shape& input_shape(Key key) const;
  const Shape& output_shape(Key key) const;
  Value input_value(Key key) const;
  Value output_value(Key key) const;

  void run(const std::stop_token& stop);

  Replay replay() const;
  std::size_t allocations() const;

 private:
  /// A numeric tensor lives in the buffer. Anything else, and an output that ONNX Runtime allocated, in
  /// `value`.
  struct Slot {
    Buffer buffer;
    bool in_buffer = false;
    Value value{};
    runtime::Handle<OrtValue> converted{};  // an input's `value` for ONNX Runtime
  };

  std::size_t input_index(Key key) const { return index_of(input_specs_, key, "input"); }
  const Slot& given_input(std::size_t index) const;
  const Slot& computed_output(std::size_t index) const;
  std::vector<Shape> input_shapes() const;
  void invalidate();
  /// Does `action` within a turn, and turns ONNX Runtime's failure into findings.
  template <class Action>
  void with_device(const Action& action);
  Error explain(const runtime::Failure& failure) const;

  void attach(std::shared_ptr<const Engine> engine);
  void run_checked(const std::stop_token& stop);
  void plan();
  void unbind_outputs();
  void bind_inputs();
  void bind();
  void call(OrtRunOptions* options, const std::stop_token& stop);
  void execute_on_cpu(const std::stop_token& stop);
  void execute_on_device(OrtRunOptions* options, const std::stop_token& stop);
  bool try_graph(const std::stop_token& stop);
  void collect();

  std::shared_ptr<Core> core_;
  std::span<const ValueSpec> input_specs_;
  std::vector<ValueSpec> output_specs_;

  std::shared_ptr<const Engine> engine_;
  std::vector<Slot> inputs_;
  std::vector<Slot> outputs_;
  runtime::Handle<OrtIoBinding> io_;
  runtime::Handle<OrtRunOptions> run_options_;
  std::optional<OutputShapes> shapes_;

  bool planned_ = false;   // each output has been given its buffer, or left to ONNX Runtime, for these inputs
  bool bound_ = false;     // and `io_` says so
  bool steady_ = false;    // the next run is one call of ONNX Runtime's and nothing else
  bool computed_ = false;  // the outputs are those of a good run

  ReplayPlanner graphs_;
  ReplayPlanner::Signature signature_;
  runtime::Handle<OrtRunOptions> graph_options_;
  int graph_options_id_ = 0;
  bool replayed_ = false;
  std::string capture_failure_;
};

template <class Action>
void Frame::with_device(const Action& action) {
  try {
    const backends::Turn turn(engine_->need);
    action();
  } catch (const runtime::Failure& failure) {
    throw explain(failure);
  }
}

}  // namespace ortkit::session
