#include "ortkit/binding.hpp"

#include "session/frame.hpp"

namespace ortkit {

Binding::Binding(std::unique_ptr<session::Frame> frame) : frame_(std::move(frame)) {}
Binding::Binding(Binding&&) noexcept = default;
Binding& Binding::operator=(Binding&&) noexcept = default;
Binding::~Binding() = default;

void Binding::reshape(Key input, const Shape& shape) { frame_->reshape(input, shape); }
void Binding::reserve(Key tensor, const Shape& shape) { frame_->reserve(tensor, shape); }
void Binding::set_input(Key key, const Value& value) { frame_->set_input(key, value); }

void Binding::run() { frame_->run({}); }
void Binding::run(const std::stop_token& stop) { frame_->run(stop); }

std::span<std::byte> Binding::input_bytes(Key key, DType dtype) { return frame_->input_bytes(key, dtype); }
std::span<const std::byte> Binding::output_bytes(Key key, DType dtype) const {
  return frame_->output_bytes(key, dtype);
}
const Shape& Binding::input_shape(Key key) const { return frame_->input_shape(key); }
const Shape& Binding::output_shape(Key key) const { return frame_->output_shape(key); }
Value Binding::input_value(Key key) { return frame_->input_value(key); }
Value Binding::output_value(Key key) const { return frame_->output_value(key); }

void Binding::start() { frame_->start(); }
void Binding::wait() { frame_->wait(); }

void Binding::carry(Key output, Key input) { frame_->carry(output, input); }
void Binding::reset_state() { frame_->reset_state(); }
Values Binding::save_state() { return frame_->save_state(); }
void Binding::restore_state(const Values& state) { frame_->restore_state(state); }

void Binding::keep_on_device(Key output) { frame_->keep_on_device(output); }
Value Binding::device_output(Key key) { return frame_->device_output(key); }
Value Binding::device_input(Key key) { return frame_->device_input(key); }
void Binding::borrow_input(Key key, const Value& tensor) { frame_->borrow_input(key, tensor); }
void Binding::borrow_output(Key key, const Value& tensor) { frame_->borrow_output(key, tensor); }
std::size_t Binding::transfers() const { return frame_->transfers(); }

Replay Binding::replay() const { return frame_->replay(); }
std::size_t Binding::allocations() const { return frame_->allocations(); }

}  // namespace ortkit
