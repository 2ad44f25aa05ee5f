#pragma once

#include <string_view>
#include <unordered_map>

#include "ortkit/value.hpp"

namespace ortkit::tensor {

/// For looking up every one of many values, where `Values` would search its list each time. It borrows them.
class ByName {
 public:
  explicit ByName(const Values& values) : values_(values) {
    for (const NamedValue& entry : values) index_.emplace(entry.name, &entry.value);
  }
  explicit ByName(Values&&) = delete;

  const Value* find(std::string_view name) const {
    const auto found = index_.find(name);
    return found == index_.end() ? nullptr : found->second;
  }

  /// Throws `input-mismatch` if there is no such value.
  const Value& operator[](std::string_view name) const {
    const Value* found = find(name);
    return found != nullptr ? *found : values_[name];
  }

 private:
  const Values& values_;
  std::unordered_map<std::string_view, const Value*> index_;
};

}  // namespace ortkit::tensor
