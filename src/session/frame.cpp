#include "session/frame.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "session/failure.hpp"
#include "tensor/shape.hpp"

namespace ortkit::session {
namespace {

void require_numeric(const ValueSpec& spec, std::string_view role) {
  if (is_numeric_tensor(spec)) return;
  mismatch(spec, fmt::format("{} '{}' is {}, which has no buffer", role, spec.name, to_string(spec)),
           {role == "input" ? "give it with set_input" : "read it with output_value"});
}

void require_dtype(const ValueSpec& spec, DType asked, std::string_view role) {
  require_numeric(spec, role);
  if (spec.dtype == asked) return;
  mismatch(spec, fmt::format("{} '{}' holds {}, but was asked for as {}", role, spec.name,
                             to_string(spec.dtype), to_string(asked)));
}

}  // namespace

Frame::Frame(std::shared_ptr<Core> core, std::span<const NamedShape> shapes,
             std::span<const std::string> outputs)
    : core_(std::move(core)), input_specs_(core_->ports().inputs), engine_(core_->engine_for_binding()) {
  for (const ValueSpec* spec : core_->ports().select_outputs(outputs)) output_specs_.push_back(*spec);
  for (const ValueSpec& spec : input_specs_) inputs_.push_back({Buffer(spec.dtype)});
  for (const ValueSpec& spec : output_specs_) outputs_.push_back({Buffer(spec.dtype)});
  attach(engine_);

  for (const auto& [name, shape] : shapes) {
    const std::size_t index = input_index(name);
    if (inputs_[index].in_buffer)
      mismatch(input_specs_[index], fmt::format("input '{}' is given two shapes", name));
    reshape(index, shape);
  }
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    const ValueSpec& spec = input_specs_[i];
    const std::optional<Shape> fixed = tensor::fixed_shape(spec);
    if (fixed && is_numeric_tensor(spec) && !spec.optional) reshape(i, *fixed);
  }
}

void Frame::attach(std::shared_ptr<const Engine> engine) {
  io_.reset();  // before the session that it points into
  invalidate();
  engine_ = std::move(engine);
  shapes_.emplace(*engine_, input_specs_, output_specs_);
  graphs_ = {};
  graph_options_id_ = 0;

  with_device([&] {
    const runtime::Runtime& ort = engine_->ort;
    // A tensor that only CPU nodes touch stays on the host, unless a graph is to be replayed over it.
    const auto place = [&](std::vector<Slot>& slots, std::span<const ValueSpec> specs,
                           std::span<const ValueSpec> all, bool outputs) {
      const auto wanted = engine_->memory && engine_->replay == backends::ReplayMode::none
                              ? backends::wanted_memory(ort, engine_->session.get(), outputs)
                              : std::vector<const OrtMemoryInfo*>();
      for (std::size_t i = 0; i < slots.size(); ++i) {
        const bool on_host =
            wanted.size() == all.size() && wanted[index_of(all, specs[i].name, "")] == nullptr;
        slots[i].buffer.attach(ort, on_host ? nullptr : engine_->memory);
        slots[i].converted.reset();
      }
    };
    place(inputs_, input_specs_, input_specs_, false);
    place(outputs_, output_specs_, core_->ports().outputs, true);
    run_options_ = engine_->run_options();
  });
}

void Frame::invalidate() { planned_ = bound_ = steady_ = computed_ = false; }

void Frame::reshape(Key input, const Shape& shape) {
  const std::size_t index = input_index(input);
  Slot& slot = inputs_[index];
  if (slot.in_buffer && slot.buffer.shape() == shape) return;
  require_numeric(input_specs_[index], "input");
  check_shape(input_specs_[index], shape);
  invalidate();
  with_device([&] { slot.buffer.reshape(shape); });
  slot.in_buffer = true;
}

void Frame::reserve(Key tensor, const Shape& shape) {
  const auto has = [&](std::span<const ValueSpec> specs) {
    return std::ranges::count(specs, tensor.name(), &ValueSpec::name) > 0;
  };
  const bool is_output = !tensor.index() && has(output_specs_) && !has(input_specs_);
  const std::size_t index = is_output ? index_of(output_specs_, tensor, "output") : input_index(tensor);
  const ValueSpec& spec = is_output ? output_specs_[index] : input_specs_[index];
  require_numeric(spec, is_output ? "output" : "input");
  check_shape(spec, shape, is_output ? "output" : "input");
  invalidate();
  with_device([&] {
    (is_output ? outputs_ : inputs_)[index].buffer.reserve(shape);
    if (is_output) return;
    std::vector<Shape> shapes = input_shapes();
    shapes[index] = shape;
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      const std::optional<Shape> follows = shapes_->declared(i, shapes);
      if (follows && is_numeric_tensor(output_specs_[i])) outputs_[i].buffer.reserve(*follows);
    }
  });
}

void Frame::set_input(Key key, const Value& value) {
  const std::size_t index = input_index(key);
  Slot& slot = inputs_[index];
  check_value(input_specs_[index], value);
  if (value.kind() == Kind::tensor && is_numeric_tensor(input_specs_[index])) {
    reshape(index, value.shape());
    if (value.bytes().data() != slot.buffer.host().data())
      std::ranges::copy(value.bytes(), slot.buffer.host().begin());
    return;
  }
  invalidate();
  slot.in_buffer = false;
  slot.converted.reset();
  slot.value = value.clone();
}

const Frame::Slot& Frame::given_input(std::size_t index) const {
  const Slot& slot = inputs_[index];
  if (slot.in_buffer || slot.value.kind() != Kind::none) return slot;
  const ValueSpec& spec = input_specs_[index];
  if (!is_numeric_tensor(spec))
    mismatch(spec, fmt::format("input '{}' ({}) has no value yet", spec.name, to_string(spec)),
             {"give it with set_input"});
  mismatch(spec, fmt::format("input '{}' ({}) has no shape yet", spec.name, to_string(spec)),
           {"give its shape to bind or reshape"});
}

const Frame::Slot& Frame::computed_output(std::size_t index) const {
  if (computed_) return outputs_[index];
  const ValueSpec& spec = output_specs_[index];
  mismatch(spec,
           fmt::format("output '{}' has no value: no run has succeeded since the binding was made or changed",
                       spec.name),
           {"call run first"});
}

std::span<std::byte> Frame::input_bytes(Key key, DType dtype) {
  const std::size_t index = input_index(key);
  require_dtype(input_specs_[index], dtype, "input");
  return given_input(index).buffer.host();
}

std::span<const std::byte> Frame::output_bytes(Key key, DType dtype) const {
  const std::size_t index = index_of(output_specs_, key, "output");
  require_dtype(output_specs_[index], dtype, "output");
  const Slot& slot = computed_output(index);
  return slot.in_buffer ? slot.buffer.host() : slot.value.bytes();
}

const Shape& Frame::input_shape(Key key) const {
  const Slot& slot = given_input(input_index(key));
  return slot.in_buffer ? slot.buffer.shape() : slot.value.shape();
}

const Shape& Frame::output_shape(Key key) const {
  const Slot& slot = computed_output(index_of(output_specs_, key, "output"));
  return slot.in_buffer ? slot.buffer.shape() : slot.value.shape();
}

Value Frame::input_value(Key key) const {
  const std::size_t index = input_index(key);
  const Slot& slot = input_specs_[index].optional ? inputs_[index] : given_input(index);
  return slot.in_buffer ? slot.buffer.view() : slot.value;
}

Value Frame::output_value(Key key) const {
  const Slot& slot = computed_output(index_of(output_specs_, key, "output"));
  return slot.in_buffer ? slot.buffer.view() : slot.value;
}

std::vector<Shape> Frame::input_shapes() const {
  std::vector<Shape> shapes;
  shapes.reserve(inputs_.size());
  for (const Slot& slot : inputs_) {
    shapes.push_back(slot.in_buffer                      ? slot.buffer.shape()
                     : slot.value.kind() == Kind::tensor ? slot.value.shape()
                                                         : Shape());
  }
  return shapes;
}

std::size_t Frame::allocations() const {
  std::size_t count = 0;
  for (const auto* slots : {&inputs_, &outputs_}) {
    for (const Slot& slot : *slots) count += slot.buffer.allocations();
  }
  return count;
}

Error Frame::explain(const runtime::Failure& failure) const {
  std::vector<FedInput> fed;
  const std::vector<Shape> shapes = input_shapes();
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    fed.push_back({&input_specs_[i],
                   to_string(inputs_[i].in_buffer ? inputs_[i].buffer.view() : inputs_[i].value), shapes[i]});
  }
  return Error(run_findings(failure, fed, engine_->backend));
}

}  // namespace ortkit::session
