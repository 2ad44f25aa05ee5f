#include "platform/stream.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "base/limits.hpp"
#include "base/text.hpp"

namespace ortkit::platform {

StreamBytes read_stream(std::string_view name, const std::function<std::size_t(std::span<std::byte>)>& read) {
  const std::uint64_t most = limit::value(limit::stream_bytes);
  // realloc moves a large block's pages, where a vector would hold the old and the new block at once.
  std::unique_ptr<void, void (*)(void*)> block(nullptr, std::free);
  std::span<std::byte> room;
  for (std::size_t size = 0;;) {
    if (size > most) limit::refuse(limit::stream_bytes, size, fmt::format("'{}' has", name), true);
    if (size == room.size()) {
      const auto capacity =
          static_cast<std::size_t>(std::min<std::uint64_t>(size + size / 2 + 65536, most + 1));
      void* old = block.release();
      void* grown = std::realloc(old, capacity);
      block.reset(grown != nullptr ? grown : old);
      if (grown == nullptr) {
        throw Error(
            {.code = Code::out_of_memory,
             .subject = "host memory",
             .summary = fmt::format("ran out of memory after {} of '{}'", text::byte_size(size), name)});
      }
      room = {static_cast<std::byte*>(grown), capacity};
    }
    const std::size_t count = read(room.subspan(size));
    if (count == 0) return {room.first(size), std::move(block)};
    size += count;
  }
}

void refuse_endless(std::string_view name) {
  throw Error({.code = Code::limit_exceeded,
               .subject = "stream_bytes",
               .summary = fmt::format("'{}' is a device without an end, but the limit stream_bytes is {}",
                                      name, text::byte_size(limit::value(limit::stream_bytes))),
               .fix = {"name a file or a pipe"}});
}

}  // namespace ortkit::platform
