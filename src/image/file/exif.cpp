#include "image/file/exif.hpp"

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <utility>

namespace ortkit::image {

int exif_orientation(std::span<const std::uint8_t> exif) {
  constexpr std::string_view prefix{"Exif\0\0", 6};
  if (exif.size() >= prefix.size() && std::ranges::equal(exif.first(prefix.size()), prefix))
    exif = exif.subspan(prefix.size());
  if (exif.empty() || (exif[0] != 'I' && exif[0] != 'M')) return 1;

  const bool big_endian = exif[0] == 'M';
  const auto number = [&](std::uint64_t at, unsigned size) {
    std::uint64_t value = 0;
    if (at + size > exif.size()) return value;
    for (unsigned i = 0; i < size; ++i) value = value << 8 | exif[at + (big_endian ? i : size - 1 - i)];
    return value;
  };
  constexpr unsigned orientation_tag = 0x0112;
  constexpr unsigned long_type = 4;
  const std::uint64_t directory = number(4, 4);
  for (std::uint64_t i = 0, count = number(directory, 2); i < count; ++i) {
    const std::uint64_t entry = directory + 2 + 12 * i;
    if (number(entry, 2) != orientation_tag) continue;
    const std::uint64_t value = number(entry + 8, number(entry + 2, 2) == long_type ? 4 : 2);
    return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
  }
  return 1;
}

Image upright(Image stored, int orientation) {
  if (orientation == 1) return stored;
  const std::ptrdiff_t bytes = bytes_per_pixel(stored.format);
  const std::uint8_t* first = stored.pixels.data();
  std::ptrdiff_t right = bytes;
  std::ptrdiff_t down = bytes * stored.width;
  const auto reverse = [&first](std::ptrdiff_t& step, int size) {
    first += step * (size - 1);
    step = -step;
  };
  if (orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8)
    reverse(right, stored.width);
  if (orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7)
    reverse(down, stored.height);

  Image turned{stored.width, stored.height, stored.format, std::vector<std::uint8_t>(stored.pixels.size())};
  if (orientation >= 5) {
    std::swap(right, down);
    std::swap(turned.width, turned.height);
  }
  std::uint8_t* out = turned.pixels.data();
  for (int y = 0; y < turned.height; ++y) {
    for (int x = 0; x < turned.width; ++x) {
      for (int c = 0; c < bytes; ++c) *out++ = first[y * down + x * right + c];
    }
  }
  return turned;
}

}  // namespace ortkit::image
