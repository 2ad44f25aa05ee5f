#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ortkit/export.hpp"

namespace ortkit {

/// A bound on what ortkit takes in. Input past one is refused with `limit-exceeded`.
struct Limit {
  std::string name{};  ///< Such as "tensor_bytes".
  std::uint64_t value = 0;
  std::string meaning{};
};

/// Every limit as it stands. They start from their defaults and the variable ORTKIT_LIMITS, which holds a
/// list such as "rank=80,tensor_bytes=64GiB". If that is malformed, this throws `option-invalid`, and so does
/// whatever else needs a limit.
ORTKIT_API std::vector<Limit> limits();

/// Changes a limit for the whole process, from any thread. Throws `option-invalid` for an unknown name, for
/// 0, and for more than ortkit could bear.
ORTKIT_API void set_limit(std::string_view name, std::uint64_t value);

}  // namespace ortkit
