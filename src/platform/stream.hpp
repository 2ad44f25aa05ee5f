#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string_view>

namespace ortkit::platform {

struct StreamBytes {
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner;
};

/// Collects what a pipe holds. `read` fills the start of its argument and returns how much, 0 at the end.
/// Throws `limit-exceeded` past stream_bytes, having held no more than that.
StreamBytes read_stream(std::string_view name, const std::function<std::size_t(std::span<std::byte>)>& read);

/// Throws `limit-exceeded`, for a device such as /dev/zero.
[[noreturn]] void refuse_endless(std::string_view name);

}  // namespace ortkit::platform
