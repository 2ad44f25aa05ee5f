#include "ortkit/value.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "ortkit/error.hpp"
#include "tensor/dtype.hpp"
#include "tensor/shape.hpp"
#include "tensor/storage.hpp"

namespace ortkit {

struct Value::Body {
  Kind kind = Kind::tensor;
  DType dtype = DType::undefined;
  Shape shape{};
  std::span<const std::byte> bytes{};
  bool writable = false;
  std::shared_ptr<const void> owner{};
  std::vector<std::string> strings{};
  std::vector<Value> children{};  // a sequence's items, or a map's keys and values
  Device device{};
};

namespace {

[[noreturn]] void misused(std::string summary) {
  throw Error({.code = Code::input_mismatch, .subject = "value", .summary = std::move(summary)});
}

void check_bytes(DType dtype, const Shape& shape, std::size_t given) {
  if (!tensor::is_numeric(dtype))
    misused(fmt::format("a tensor of {} cannot be made from raw bytes", to_string(dtype)));
  const std::size_t needed = tensor::byte_count(dtype, shape);
  if (given != needed) {
    misused(fmt::format("{}{} has {} elements in {} bytes, but {} bytes were given", to_string(dtype),
                        tensor::format_shape(shape), tensor::element_count(shape), needed, given));
  }
}

}  // namespace

Value::Value(Body body) : body_(std::make_shared<const Body>(std::move(body))) {}

Value Value::zeros(DType dtype, Shape shape) {
  tensor::check_limits(dtype, shape);
  if (dtype == DType::string) {
    std::vector<std::string> strings(tensor::element_count(shape));
    return from_strings(std::move(strings), std::move(shape));
  }
  const std::size_t size = tensor::byte_count(dtype, shape);
  const std::shared_ptr<std::byte> storage = tensor::allocate(size);
  return view_bytes(dtype, std::move(shape), std::span(storage.get(), size), storage);
}

Value Value::view_bytes(DType dtype, Shape shape, std::span<std::byte> bytes,
                        std::shared_ptr<const void> owner) {
  check_bytes(dtype, shape, bytes.size());
  return Value({.dtype = dtype,
                .shape = std::move(shape),
                .bytes = bytes,
                .writable = true,
                .owner = std::move(owner)});
}

Value Value::view_bytes(DType dtype, Shape shape, std::span<const std::byte> bytes,
                        std::shared_ptr<const void> owner) {
  check_bytes(dtype, shape, bytes.size());
  return Value({.dtype = dtype, .shape = std::move(shape), .bytes = bytes, .owner = std::move(owner)});
}

Value Value::view_device(DType dtype, Shape shape, const void* address, Device device,
                         std::shared_ptr<const void> owner) {
  const std::span bytes(static_cast<const std::byte*>(address), tensor::byte_count(dtype, shape));
  if (address == nullptr && !bytes.empty())
    misused(fmt::format("a tensor on {} has no address", to_string(device)));
  Body body = *view_bytes(dtype, std::move(shape), bytes, std::move(owner)).body_;
  body.device = device.kind == Device::Kind::host ? Device{} : device;
  return Value(std::move(body));
}

Value Value::view_device(DType dtype, Shape shape, void* address, Device device,
                         std::shared_ptr<const void> owner) {
  Body body =
      *view_device(dtype, std::move(shape), static_cast<const void*>(address), device, std::move(owner))
           .body_;
  body.writable = true;
  return Value(std::move(body));
}

Value Value::from_strings(std::vector<std::string> strings, Shape shape) {
  if (strings.size() != tensor::element_count(shape)) {
    misused(fmt::format("the shape {} has {} elements, but {} strings were given",
                        tensor::format_shape(shape), tensor::element_count(shape), strings.size()));
  }
  return Value({.dtype = DType::string, .shape = std::move(shape), .strings = std::move(strings)});
}

Value Value::sequence(std::vector<Value> items) {
  return Value({.kind = Kind::sequence, .children = std::move(items)});
}

Value Value::map(Value keys, Value values) {
  if (keys.dtype() != DType::int64 && keys.dtype() != DType::string) {
    misused(fmt::format("a map's keys must be int64 or str, but are {}", to_string(keys.dtype())));
  }
  if (keys.shape().size() != 1 || keys.shape() != values.shape()) {
    misused(fmt::format("a map needs two one-dimensional tensors of one length, but got {} and {}",
                        to_string(keys), to_string(values)));
  }
  return Value({.kind = Kind::map, .children = {std::move(keys), std::move(values)}});
}

Kind Value::kind() const { return body_ ? body_->kind : Kind::none; }

Value Value::clone() const {
  if (!body_) return {};
  if (tensor::is_numeric(body_->dtype)) {
    Value copy = zeros(dtype(), shape());
    std::ranges::copy(bytes(), copy.mutable_bytes().begin());
    return copy;
  }
  Body copy = *body_;
  for (Value& child : copy.children) child = child.clone();
  return Value(std::move(copy));
}

const Value::Body& Value::body(Kind expected) const {
  if (kind() != expected) {
    const char* wanted = expected == Kind::tensor ? "tensor" : expected == Kind::map ? "map" : "sequence";
    misused(fmt::format("expected a {}, but the value is {}", wanted, to_string(*this)));
  }
  return *body_;
}

void Value::require(DType expected) const {
  if (dtype() != expected)
    misused(fmt::format("expected {}, but the tensor is {}", to_string(expected), to_string(*this)));
}

DType Value::dtype() const { return body(Kind::tensor).dtype; }
const Shape& Value::shape() const { return body(Kind::tensor).shape; }
std::size_t Value::size() const { return tensor::element_count(shape()); }

Device Value::device() const { return body(Kind::tensor).device; }
void* Value::address() const { return const_cast<std::byte*>(body(Kind::tensor).bytes.data()); }
bool Value::is_writable() const { return body(Kind::tensor).writable; }

std::span<const std::byte> Value::bytes() const {
  if (device() != Device{})
    misused(fmt::format("the elements of {} cannot be reached from the host", to_string(*this)));
  if (dtype() == DType::string) misused("a tensor of strings has no raw bytes");
  return body_->bytes;
}

std::span<std::byte> Value::mutable_bytes() const {
  const std::span<const std::byte> all = bytes();
  if (!body_->writable)
    misused(fmt::format("the tensor {} views const elements and cannot be written", to_string(*this)));
  return {const_cast<std::byte*>(all.data()), all.size()};
}

std::span<const std::string> Value::strings() const {
  require(DType::string);
  return body_->strings;
}

std::span<const Value> Value::items() const { return body(Kind::sequence).children; }
const Value& Value::keys() const { return body(Kind::map).children[0]; }
const Value& Value::values() const { return body(Kind::map).children[1]; }

std::string to_string(const Device& device) {
  constexpr std::string_view kinds[] = {"host", "cuda", "webgpu", "device"};
  const std::string_view kind = kinds[std::min(static_cast<std::size_t>(device.kind), std::size(kinds) - 1)];
  return device.kind == Device::Kind::host ? std::string(kind) : fmt::format("{}:{}", kind, device.index);
}

std::string to_string(const Value& value) {
  switch (value.kind()) {
    case Kind::tensor:
      return fmt::format("{}{}{}", to_string(value.dtype()), tensor::format_shape(value.shape()),
                         value.device() == Device{} ? "" : " on " + to_string(value.device()));
    case Kind::sequence:
      return fmt::format("sequence of {}", value.items().size());
    case Kind::map:
      return fmt::format("map<{}, {}> of {}", to_string(value.keys().dtype()),
                         to_string(value.values().dtype()), value.keys().size());
    case Kind::none:
      break;
  }
  return "none";
}

const Value* Values::find(std::string_view name) const {
  const auto found = std::ranges::find(values_, name, &NamedValue::name);
  return found == values_.end() ? nullptr : &found->value;
}

const Value& Values::operator[](Key key) const {
  if (key.index()) {
    if (*key.index() >= size())
      misused(fmt::format("there is no value {}: there are {}", *key.index(), size()));
    return values_[*key.index()].value;
  }
  if (const Value* found = find(key.name())) return *found;
  std::vector<std::string> names;
  names.reserve(size());
  for (const NamedValue& entry : values_) names.push_back(entry.name);
  throw Error({.code = Code::input_mismatch,
               .subject = std::string(key.name()),
               .summary = fmt::format("there is no value named '{}'", key.name()),
               .fix = text::suggest(key.name(), names)});
}

}  // namespace ortkit
