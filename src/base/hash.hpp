#pragma once

#include <cstddef>
#include <span>
#include <string>

namespace ortkit {

/// XXH3-128, as 32 hexadecimal digits. It tells contents apart, but is no defence against a forger.
std::string hash_of(std::span<const std::byte> bytes);

}  // namespace ortkit
