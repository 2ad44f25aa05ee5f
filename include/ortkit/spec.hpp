#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ortkit/dtype.hpp"

namespace ortkit {

/// A tensor's sizes, outermost first. Empty for a scalar.
using Shape = std::vector<std::int64_t>;

enum class Kind {
  none,  ///< An optional that holds nothing.
  tensor,
  sequence,
  map,
};

/// Where a tensor's elements are.
struct Device {
  enum class Kind { host, cuda, webgpu, other };

  Kind kind = Kind::host;
  int index = 0;
  /// Beyond the host and CUDA, an address has a meaning only inside one instance of a provider: this one.
  const void* context = nullptr;

  bool operator==(const Device&) const = default;
};

/// "host", "cuda:0".
ORTKIT_API std::string to_string(const Device& device);

/// One declared dimension.
struct Dim {
  std::int64_t size = -1;  ///< -1 when it is free.
  std::string name{};      ///< Such as "batch". May be empty.

  bool operator==(const Dim&) const = default;
};

/// What a model declares about one of its inputs or outputs.
struct ValueSpec {
  std::string name{};
  Kind kind = Kind::tensor;
  DType dtype = DType::undefined;          ///< A tensor's elements, or a map's keys.
  std::optional<std::vector<Dim>> dims{};  ///< Absent when the rank is unknown, empty for a scalar.
  std::vector<ValueSpec> inner{};          ///< One entry for a sequence's items or a map's values.
  bool optional = false;                   ///< The value may be `Kind::none`.

  bool operator==(const ValueSpec&) const = default;
};

/// The type alone, such as "float32[batch, 3, 48, ?]" or "sequence<map<int64, float32>>".
ORTKIT_API std::string to_string(const ValueSpec& spec);

/// Picks an input or output by name or by position. It borrows the name, so use it only as a parameter.
class Key {
 public:
  template <std::integral Index>
  Key(Index index) : index_(static_cast<std::size_t>(index)) {}
  Key(std::string_view name) : name_(name) {}
  Key(const char* name) : name_(name) {}
  Key(const std::string& name) : name_(name) {}

  const std::optional<std::size_t>& index() const { return index_; }
  std::string_view name() const { return name_; }

 private:
  std::optional<std::size_t> index_;
  std::string_view name_;
};

}  // namespace ortkit
