#include "session/buffer.hpp"

#include <algorithm>

#include "runtime/values.hpp"
#include "tensor/shape.hpp"
#include "tensor/storage.hpp"

namespace ortkit::session {

void Buffer::attach(const runtime::Runtime& ort, std::shared_ptr<backends::DeviceMemory> device) {
  twin_ = device && host_ ? device->allocate(capacity_) : nullptr;
  ort_ = &ort;
  device_ = std::move(device);
  host_value_.reset();
  twin_value_.reset();
}

void Buffer::reserve(const Shape& shape) {
  const std::size_t bytes = tensor::byte_count(dtype_, shape);
  if (!host_ || bytes > capacity_) grow(bytes);
}

void Buffer::reshape(const Shape& shape) {
  if (host_ && shape == shape_) return;
  const std::size_t bytes = tensor::byte_count(dtype_, shape);
  // Growing by half at least keeps a shape that creeps upwards from allocating every time.
  if (!host_ || bytes > capacity_) grow(std::max(bytes, capacity_ + capacity_ / 2));
  shape_ = shape;
  bytes_ = bytes;
  host_value_.reset();
  twin_value_.reset();
}

void Buffer::grow(std::size_t capacity) {
  std::shared_ptr<void> twin = device_ ? device_->allocate(capacity) : nullptr;
  std::shared_ptr<std::byte> host = device_ ? device_->allocate_host(capacity) : tensor::allocate(capacity);
  std::copy_n(host_.get(), bytes_, host.get());
  host_ = std::move(host);
  twin_ = std::move(twin);
  capacity_ = capacity;
  ++allocations_;
  host_value_.reset();
  twin_value_.reset();
}

backends::Endpoint Buffer::host_end() {
  if (!host_value_)
    host_value_ = runtime::wrap(*ort_, ort_->host_memory(), dtype_, shape_, host_.get(), bytes_);
  return {host_.get(), host_value_.get()};
}

backends::Endpoint Buffer::device_end() {
  if (!twin_value_) twin_value_ = runtime::wrap(*ort_, device_->info(), dtype_, shape_, twin_.get(), bytes_);
  return {twin_.get(), twin_value_.get()};
}

OrtValue* Buffer::ort_value() { return (on_device() ? device_end() : host_end()).value; }

void Buffer::upload() {
  if (on_device()) device_->upload(host_end(), device_end(), bytes_);
}

void Buffer::download() {
  if (on_device()) device_->download(device_end(), host_end(), bytes_);
}

}  // namespace ortkit::session
