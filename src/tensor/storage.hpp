#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace ortkit::tensor {

/// Host memory, aligned for any vector unit. It holds zeros, and costs nothing until it is touched. Never
/// null, even for 0 bytes. Throws `out-of-memory`.
std::shared_ptr<std::byte> allocate(std::size_t bytes);

inline bool overlap(const void* a, std::size_t a_bytes, const void* b, std::size_t b_bytes) {
  const auto a_start = reinterpret_cast<std::uintptr_t>(a);
  const auto b_start = reinterpret_cast<std::uintptr_t>(b);
  return a_bytes > 0 && b_bytes > 0 && a_start < b_start + b_bytes && b_start < a_start + a_bytes;
}

}  // namespace ortkit::tensor
