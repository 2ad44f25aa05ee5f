#include "base/wire.hpp"

#include <fmt/format.h>

#include <bit>
#include <cstring>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "ortkit/error.hpp"

namespace ortkit::wire {
namespace {

static_assert(std::endian::native == std::endian::little, "fixed-width fields are used in place");

void append_varint(std::string& out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) out += static_cast<char>(value | 0x80);
  out += static_cast<char>(value);
}

}  // namespace

Reader::Reader(std::span<const std::byte> bytes, std::string_view label)
    : left_(bytes), label_(label), origin_(bytes.data()), field_(bytes.data()) {}

bool Reader::next() {
  if (left_.empty()) return false;
  field_ = left_.data();
  const std::uint64_t tag = varint(left_);
  if (tag >> 3 == 0 || tag >> 32 != 0) fail("it is not in ONNX's format: a field has no valid number");
  number_ = static_cast<std::uint32_t>(tag >> 3);
  type_ = static_cast<Type>(tag & 7);
  switch (type_) {
    case Type::varint:
      value_ = varint(left_);
      return true;
    case Type::fixed64:
      take_payload(8);
      return true;
    case Type::fixed32:
      take_payload(4);
      return true;
    case Type::bytes:
      take_payload(varint(left_));
      return true;
  }
  fail("it is not in ONNX's format: a field has an unknown encoding");
}

std::int64_t Reader::integer() const {
  expect(Type::varint);
  return static_cast<std::int64_t>(value_);
}

float Reader::real() const {
  expect(Type::fixed32);
  float value = 0;
  std::memcpy(&value, payload_.data(), sizeof value);
  return value;
}

std::span<const std::byte> Reader::bytes() const {
  expect(Type::bytes);
  return payload_;
}

std::string Reader::string() const { return std::string(text::chars(bytes())); }

Reader Reader::message(std::string_view label) const {
  if (const auto depth = static_cast<std::uint64_t>(depth_) + 1; depth > limit::value(limit::nesting))
    limit::refuse(limit::nesting, depth, "its subgraphs or types are nested to", true);
  Reader inner(bytes(), label);
  inner.parent_ = this;
  inner.origin_ = origin_;
  inner.depth_ = depth_ + 1;
  return inner;
}

std::span<const std::byte> Reader::fixed(std::size_t width) const {
  if (type_ != Type::bytes) expect(width == 4 ? Type::fixed32 : Type::fixed64);
  if (payload_.size() % width != 0) {
    fail(fmt::format("a list of {}-byte numbers is {} bytes long", width, payload_.size()));
  }
  return payload_;
}

void Reader::keep(std::string& encoded) const { encoded += text::chars({field_, left_.data()}); }

void Reader::fail(std::string_view problem) const {
  constexpr int most_labels = 8;
  std::string place(label_);
  const Reader* outermost = this;
  for (; outermost->parent_ != nullptr; outermost = outermost->parent_) {
    if (outermost->depth_ <= most_labels) place = fmt::format("{} > {}", outermost->parent_->label_, place);
  }
  throw Error({.code = Code::model_invalid,
               .subject = std::string(outermost->label_),
               .summary = fmt::format("the {} cannot be read: {}", outermost->label_, problem),
               .evidence = {fmt::format("at byte {}, in {}", field_ - origin_, place)}});
}

std::uint64_t Reader::varint(std::span<const std::byte>& from) const {
  std::uint64_t value = 0;
  for (std::size_t index = 0; index < 10; ++index) {
    if (index == from.size()) fail("it is cut short in the middle of a number");
    const auto byte = std::to_integer<std::uint64_t>(from[index]);
    value |= (byte & 0x7f) << (7 * index);
    if (byte < 0x80) {
      from = from.subspan(index + 1);
      return value;
    }
  }
  fail("it is not in ONNX's format: a number is longer than 10 bytes");
}

void Reader::take_payload(std::uint64_t size) {
  if (size > left_.size()) {
    fail(fmt::format("it is cut short: a field of {} bytes has only {} left", size, left_.size()));
  }
  payload_ = left_.first(size);
  left_ = left_.subspan(size);
}

void Reader::expect(Type type) const {
  if (type_ != type) fail(fmt::format("it is not in ONNX's format: field {} has the wrong type", number_));
}

void Writer::integer(std::uint32_t number, std::int64_t value) {
  tag(number, Type::varint);
  append_varint(out_, static_cast<std::uint64_t>(value));
}

void Writer::real(std::uint32_t number, float value) {
  tag(number, Type::fixed32);
  out_ += text::chars(std::as_bytes(std::span(&value, 1)));
}

void Writer::string(std::uint32_t number, std::string_view value) {
  tag(number, Type::bytes);
  append_varint(out_, value.size());
  out_ += value;
}

void Writer::bytes(std::uint32_t number, std::span<const std::byte> value) {
  string(number, text::chars(value));
}

void Writer::tag(std::uint32_t number, Type type) {
  append_varint(out_, std::uint64_t{number} << 3 | static_cast<std::uint64_t>(type));
}

void Writer::insert_length(std::size_t start) {
  std::string length;
  append_varint(length, out_.size() - start);
  out_.insert(start, length);
}

}  // namespace ortkit::wire
