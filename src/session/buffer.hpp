#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "backends/memory.hpp"
#include "ortkit/value.hpp"
#include "runtime/runtime.hpp"

namespace ortkit::session {

/// One numeric tensor of a binding: host memory, and its twin on the device if the backend wants it there.
/// Capacity only grows. Failures throw `runtime::Failure` or `Error`, and change nothing.
class Buffer {
 public:
  explicit Buffer(DType dtype) : dtype_(dtype) {}

  /// Says which runtime and device it serves from now on. The host memory stays where it is.
  void attach(const runtime::Runtime& ort, std::shared_ptr<backends::DeviceMemory> device);

  void reserve(const Shape& shape);
  void reshape(const Shape& shape);

  const Shape& shape() const { return shape_; }
  std::span<std::byte> host() const { return {host_.get(), bytes_}; }
  /// A view of the host memory, which it keeps alive.
  Value view() const { return Value::view_bytes(dtype_, shape_, host(), host_); }
  std::size_t allocations() const { return allocations_; }

  bool on_device() const { return device_ != nullptr && bytes_ > 0; }
  const void* device_address() const { return twin_.get(); }
  /// What a run reads or writes.
  OrtValue* ort_value();

  void upload();
  void download();

 private:
  void grow(std::size_t capacity);
  backends::Endpoint host_end();
  backends::Endpoint device_end();

  DType dtype_;
  Shape shape_;
  std::size_t bytes_ = 0;
  std::size_t capacity_ = 0;
  std::size_t allocations_ = 0;

  const runtime::Runtime* ort_ = nullptr;
  std::shared_ptr<backends::DeviceMemory> device_;
  std::shared_ptr<std::byte> host_;
  std::shared_ptr<void> twin_;
  // Views of the above at the current shape, made when they are first needed.
  runtime::Handle<OrtValue> host_value_;
  runtime::Handle<OrtValue> twin_value_;
};

}  // namespace ortkit::session
