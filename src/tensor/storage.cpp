#include "tensor/storage.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "base/text.hpp"
#include "ortkit/error.hpp"

namespace ortkit::tensor {

std::shared_ptr<std::byte> allocate(std::size_t bytes) {
  constexpr std::size_t alignment = 64;
  std::size_t room = bytes + alignment;
  void* start = room < bytes ? nullptr : std::calloc(room, 1);
  if (start == nullptr) {
    throw Error({.code = Code::out_of_memory,
                 .subject = "host memory",
                 .summary = fmt::format("could not allocate {} for a tensor", text::byte_size(bytes)),
                 .fix = {"use a smaller shape or batch"}});
  }
  const std::shared_ptr<void> block(start, std::free);
  return {block, static_cast<std::byte*>(std::align(alignment, bytes, start, room))};
}

}  // namespace ortkit::tensor
