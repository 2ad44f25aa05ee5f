#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "ortkit/limits.hpp"

namespace ortkit::test {

/// Changes a limit until the end of the scope.
class ScopedLimit {
 public:
  ScopedLimit(const std::string& name, std::uint64_t value) {
    const std::vector<Limit> all = limits();
    set_limit(name, value);
    before_ = *std::ranges::find(all, name, &Limit::name);
  }
  ScopedLimit(const ScopedLimit&) = delete;
  ScopedLimit& operator=(const ScopedLimit&) = delete;
  ~ScopedLimit() {
    set_limit(before_.name, before_.value);
  }  // NOLINT(bugprone-exception-escape): it was valid

 private:
  Limit before_;
};

}  // namespace ortkit::test
