#pragma once

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "ortkit/spec.hpp"

namespace ortkit {

/// Anything that a model takes or gives: a dense row-major tensor, a sequence, a map, or nothing.
///
/// A `Value` is a handle: copies share the elements, and `clone` makes new ones. Asking it for what it
/// does not hold, such as floats from an int64 tensor, throws `input-mismatch`.
class ORTKIT_API Value {
 public:
  /// Nothing: an empty optional.
  Value() = default;

  /// A new tensor of zeros, or of empty strings.
  static Value zeros(DType dtype, Shape shape);

  /// A tensor over the caller's elements, which must outlive it. It is read-only if they are const.
  template <std::ranges::contiguous_range Range>
    requires std::ranges::borrowed_range<Range>
  static Value view(Range&& elements, Shape shape) {
    using Element = std::remove_reference_t<std::ranges::range_reference_t<Range>>;
    const std::span<Element> span(elements);
    if constexpr (std::is_const_v<Element>) {
      return view_bytes(dtype_of<Element>, std::move(shape), std::as_bytes(span));
    } else {
      return view_bytes(dtype_of<Element>, std::move(shape), std::as_writable_bytes(span));
    }
  }

  /// A tensor with its own copy of the elements.
  template <std::ranges::contiguous_range Range>
  static Value copy(const Range& elements, Shape shape) {
    return view(elements, std::move(shape)).clone();
  }

  /// A tensor of any numeric type over raw memory. The value holds on to `owner`, if one is given.
  static Value view_bytes(DType dtype, Shape shape, std::span<std::byte> bytes,
                          std::shared_ptr<const void> owner = {});
  static Value view_bytes(DType dtype, Shape shape, std::span<const std::byte> bytes,
                          std::shared_ptr<const void> owner = {});
  /// For a container of bytes that are not const, which would convert to either span.
  template <std::convertible_to<std::span<std::byte>> Bytes>
  static Value view_bytes(DType dtype, Shape shape, Bytes&& bytes, std::shared_ptr<const void> owner = {}) {
    return view_bytes(dtype, std::move(shape), std::span<std::byte>(std::forward<Bytes>(bytes)),
                      std::move(owner));
  }

  /// A numeric tensor in a device's memory, such as what cudaMalloc gave. It is read-only if `address` is
  /// const.
  static Value view_device(DType dtype, Shape shape, void* address, Device device,
                           std::shared_ptr<const void> owner = {});
  static Value view_device(DType dtype, Shape shape, const void* address, Device device,
                           std::shared_ptr<const void> owner = {});

  static Value from_strings(std::vector<std::string> strings, Shape shape);
  static Value sequence(std::vector<Value> items);
  /// A map, from two one-dimensional tensors of one length. Keys are int64 or strings.
  static Value map(Value keys, Value values);

  Kind kind() const;
  Value clone() const;

  // A tensor.
  DType dtype() const;
  const Shape& shape() const;
  std::size_t size() const;  ///< The number of elements.
  Device device() const;
  void* address() const;  ///< On that device. Null for strings.
  bool is_writable() const;

  // Its elements, if it is on the host.
  std::span<const std::byte> bytes() const;
  std::span<std::byte> mutable_bytes() const;
  std::span<const std::string> strings() const;

  template <class T>
  std::span<const T> data() const {
    require(dtype_of<T>);
    return {reinterpret_cast<const T*>(bytes().data()), size()};
  }
  template <class T>
  std::span<T> mutable_data() const {
    require(dtype_of<T>);
    return {reinterpret_cast<T*>(mutable_bytes().data()), size()};
  }

  // A sequence.
  std::span<const Value> items() const;

  // A map.
  const Value& keys() const;
  const Value& values() const;

 private:
  struct Body;
  explicit Value(Body body);
  const Body& body(Kind expected) const;
  void require(DType expected) const;

  std::shared_ptr<const Body> body_;
};

/// The type and shape, not the elements: "float32[1, 3, 48, 320]", "sequence of 2".
ORTKIT_API std::string to_string(const Value& value);

struct NamedValue {
  std::string name{};
  Value value{};
};

/// A run's inputs or outputs, in order.
class ORTKIT_API Values {
 public:
  Values() = default;
  Values(std::initializer_list<NamedValue> values) : values_(values) {}

  void add(std::string name, Value value) { values_.push_back({std::move(name), std::move(value)}); }

  /// Throws `input-mismatch` if there is no such value.
  const Value& operator[](Key key) const;
  /// Null if there is no such value.
  const Value* find(std::string_view name) const;

  std::size_t size() const { return values_.size(); }
  bool empty() const { return values_.empty(); }
  auto begin() const { return values_.begin(); }
  auto end() const { return values_.end(); }

 private:
  std::vector<NamedValue> values_;
};

}  // namespace ortkit
