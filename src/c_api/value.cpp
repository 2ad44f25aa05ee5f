#include "c_api/value.hpp"

#include <algorithm>
#include <cstdint>
#include <string>

using namespace ortkit;
using namespace ortkit::c_api;

namespace ortkit::c_api {

DType dtype_argument(ortkit_dtype dtype) {
  if (dtype != ORTKIT_DTYPE_UNDEFINED && dtype <= ORTKIT_DTYPE_INT2) return static_cast<DType>(dtype);
  refuse(Code::input_mismatch, "dtype", std::to_string(dtype) + " is not an element type",
         {"pass one of the ORTKIT_DTYPE_ constants"});
}

std::span<const std::int64_t> shape_argument(const std::int64_t* shape, std::size_t rank) {
  // Far above any model's, and low enough to catch a count that was never set.
  constexpr std::size_t highest_rank = 1024;
  if (rank <= highest_rank) return array(shape, rank, "shape");
  refuse(Code::limit_exceeded, "rank",
         "the rank is " + std::to_string(rank) + ", and may be " + std::to_string(highest_rank) + " at most");
}

namespace {

Shape shape_from(const std::int64_t* shape, std::size_t rank) {
  const std::span<const std::int64_t> sizes = shape_argument(shape, rank);
  return {sizes.begin(), sizes.end()};
}

Value view_of(ortkit_dtype dtype, const int64_t* shape, size_t rank, const void* data, size_t byte_count) {
  return Value::view_bytes(dtype_argument(dtype), shape_from(shape, rank),
                           byte_array(data, byte_count, "data"));
}

// Operators may load whole vectors from an address that they take to be an element's.
Value aligned(Value view) {
  const bool is_complex = view.dtype() == DType::complex64 || view.dtype() == DType::complex128;
  const size_t alignment = view.size() == 0 ? 0 : view.bytes().size() / view.size() / (is_complex ? 2 : 1);
  if (alignment == 0 || reinterpret_cast<std::uintptr_t>(view.address()) % alignment == 0) return view;
  refuse(Code::input_mismatch, "data",
         "the address of " + to_string(view) + " is not a multiple of " + std::to_string(alignment),
         {"use ortkit_value_copy"});
}

bool nests_deeper(const Value& value, int levels) {
  if (value.kind() != Kind::sequence) return false;
  return levels == 0 || std::ranges::any_of(
                            value.items(), [&](const Value& item) { return nests_deeper(item, levels - 1); });
}

// Copying and freeing a value take stack for each level.
Value shallow(Value sequence) {
  constexpr int most_levels = 100;
  if (!nests_deeper(sequence, most_levels)) return sequence;
  refuse(Code::limit_exceeded, "items",
         "sequences may nest " + std::to_string(most_levels) + " deep at most");
}

Value assemble(ortkit_kind kind, std::vector<Value> items) {
  if (kind == ORTKIT_KIND_SEQUENCE) return shallow(Value::sequence(std::move(items)));
  if (kind == ORTKIT_KIND_MAP && items.size() == 2) return Value::map(items[0], items[1]);
  if (kind == ORTKIT_KIND_NONE && items.empty()) return {};
  refuse(Code::input_mismatch, "kind",
         "a value of kind " + std::to_string(kind) + " cannot be made of " + std::to_string(items.size()) +
             " items",
         {"a sequence takes any number, a map two, and ORTKIT_KIND_NONE none"});
}

}  // namespace
}  // namespace ortkit::c_api

ortkit_value::ortkit_value(Value held) : value(std::move(held)) {
  contents.kind = static_cast<ortkit_kind>(value.kind());
  if (value.kind() == Kind::sequence) contents.count = value.items().size();
  if (value.kind() == Kind::map) contents.count = 2;
  if (value.kind() != Kind::tensor) return;
  contents.dtype = static_cast<ortkit_dtype>(value.dtype());
  contents.shape = value.shape().data();
  contents.rank = value.shape().size();
  contents.count = value.size();
  if (value.dtype() != DType::string) {
    contents.data = value.bytes().data();
    contents.byte_count = value.bytes().size();
    return;
  }
  strings = pointers_to(value.strings());
  for (const std::string& string : value.strings()) lengths.push_back(string.size());
  contents.strings = strings.data();
  contents.lengths = lengths.data();
}

ortkit_status ortkit_value_copy(ortkit_dtype dtype, const int64_t* shape, size_t rank, const void* data,
                                size_t byte_count, ortkit_value** value, ortkit_report** error) {
  return guarded(error, [&] {
    ortkit_value*& made = result(value, "value");
    made = new ortkit_value(view_of(dtype, shape, rank, data, byte_count).clone());
  });
}

ortkit_status ortkit_value_view(ortkit_dtype dtype, const int64_t* shape, size_t rank, const void* data,
                                size_t byte_count, ortkit_value** value, ortkit_report** error) {
  return guarded(error, [&] {
    ortkit_value*& made = result(value, "value");
    made = new ortkit_value(aligned(view_of(dtype, shape, rank, data, byte_count)));
  });
}

ortkit_status ortkit_value_from_strings(const int64_t* shape, size_t rank, const char* const* strings,
                                        const size_t* lengths, size_t count, ortkit_value** value,
                                        ortkit_report** error) {
  return guarded(error, [&] {
    ortkit_value*& made = result(value, "value");
    std::vector<std::string> copies;
    copies.reserve(count);
    for (const char* string : array(strings, count, "strings")) {
      const size_t length =
          lengths != nullptr ? lengths[copies.size()] : text_argument(string, "strings[i]").size();
      const std::span<const char> characters = array(string, length, "strings[i]");
      copies.emplace_back(characters.begin(), characters.end());
    }
    made = new ortkit_value(Value::from_strings(std::move(copies), shape_from(shape, rank)));
  });
}

ortkit_status ortkit_value_from_items(ortkit_kind kind, ortkit_value* const* items, size_t count,
                                      ortkit_value** value, ortkit_report** error) {
  return guarded(error, [&] {
    ortkit_value*& made = result(value, "value");
    std::vector<Value> copies;
    copies.reserve(count);
    for (const ortkit_value* item : array(items, count, "items"))
      copies.push_back(required(item, "items[i]").value.clone());
    made = new ortkit_value(assemble(kind, std::move(copies)));
  });
}

const ortkit_contents* ortkit_value_contents(const ortkit_value* value) {
  return value != nullptr ? &value->contents : nullptr;
}

ortkit_status ortkit_value_item(const ortkit_value* value, size_t index, ortkit_value** item,
                                ortkit_report** error) {
  return guarded(error, [&] {
    ortkit_value*& made = result(item, "item");
    const Value& whole = required(value, "value").value;
    if (whole.kind() == Kind::tensor || index >= value->contents.count)
      refuse(Code::input_mismatch, "index", to_string(whole) + " has no item " + std::to_string(index));
    made = new ortkit_value(whole.kind() == Kind::sequence ? whole.items()[index]
                            : index == 0                   ? whole.keys()
                                                           : whole.values());
  });
}

void ortkit_value_free(ortkit_value* value) { delete value; }
