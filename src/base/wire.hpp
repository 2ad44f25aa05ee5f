#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

/// Protocol Buffers' wire format, with no schema.
namespace ortkit::wire {

enum class Type { varint = 0, fixed64 = 1, bytes = 2, fixed32 = 5 };

/// Steps through the fields of one message. Damage throws `model-invalid`, with the offset and the messages
/// that enclose it, and too deep a nesting `limit-exceeded`.
///
///     for (wire::Reader in(bytes, "model"); in.next();) {
///       if (in.number() == 1) version = in.integer();
///     }
class Reader {
 public:
  Reader(std::span<const std::byte> bytes, std::string_view label);

  /// Moves to the next field, if there is one.
  bool next();
  std::uint32_t number() const { return number_; }
  Type type() const { return type_; }

  // The current field's value. Each fails if the field has another wire type.
  std::int64_t integer() const;
  float real() const;
  std::span<const std::byte> bytes() const;
  std::string string() const;
  /// The result must not outlive this reader.
  Reader message(std::string_view label) const;
  /// The little-endian elements of a repeated fixed-width field, packed or not.
  std::span<const std::byte> fixed(std::size_t width) const;

  /// Calls `take` with each element of a repeated varint field, packed or not.
  template <class Take>
  void integers(const Take& take) const {
    if (type_ != Type::bytes) return take(integer());
    for (auto packed = payload_; !packed.empty();) take(static_cast<std::int64_t>(varint(packed)));
  }

  /// Appends the current field as it was encoded, tag and all.
  void keep(std::string& encoded) const;

  [[noreturn]] void fail(std::string_view problem) const;

 private:
  std::uint64_t varint(std::span<const std::byte>& from) const;
  void take_payload(std::uint64_t size);
  void expect(Type type) const;

  std::span<const std::byte> left_;
  std::string_view label_;
  const Reader* parent_ = nullptr;
  const std::byte* origin_;  // of the outermost message
  const std::byte* field_;   // the current field's tag
  int depth_ = 0;
  std::uint32_t number_ = 0;
  Type type_ = Type::varint;
  std::uint64_t value_ = 0;
  std::span<const std::byte> payload_;
};

class Writer {
 public:
  void integer(std::uint32_t number, std::int64_t value);
  void real(std::uint32_t number, float value);
  void string(std::uint32_t number, std::string_view value);
  void bytes(std::uint32_t number, std::span<const std::byte> value);
  /// Fields that are encoded already.
  void append(std::string_view encoded) { out_ += encoded; }

  /// A nested message, whose fields `fill()` writes to this same writer.
  template <class Fill>
  void message(std::uint32_t number, const Fill& fill) {
    tag(number, Type::bytes);
    const std::size_t start = out_.size();
    fill();
    insert_length(start);
  }

  void reserve(std::size_t size) { out_.reserve(size); }
  std::string take() { return std::exchange(out_, {}); }

 private:
  void tag(std::uint32_t number, Type type);
  void insert_length(std::size_t start);

  std::string out_;
};

}  // namespace ortkit::wire
