#include "image/sampler.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace ortkit::image {
namespace {

static_assert(std::endian::native == std::endian::little, "a pixel's first byte is taken to be its lowest");

/// Two pixels side by side, each in one word.
struct Pair {
  std::uint32_t left;
  std::uint32_t right;
};

/// Reads no byte outside the two pixels, so the right one of 3 bytes ends up in the upper part of its word.
template <int Bytes>
Pair load_pair(const std::uint8_t* pixel) {
  if constexpr (Bytes == 1) return {pixel[0], pixel[1]};
  Pair pair{};
  std::memcpy(&pair.left, pixel, 4);
  std::memcpy(&pair.right, pixel + 2 * Bytes - 4, 4);
  return pair;
}

template <int Bytes, int Channel>
float mix(Pair top, Pair bottom, float across, float down) {
  const auto along = [across](Pair pair) {
    const auto left = static_cast<std::int32_t>((pair.left >> (8 * Channel)) & 0xFF);
    const auto right = static_cast<std::int32_t>((pair.right >> (8 * (Channel + (Bytes == 3)))) & 0xFF);
    return static_cast<float>(left) + static_cast<float>(right - left) * across;
  };
  const float upper = along(top);
  return upper + (along(bottom) - upper) * down;
}

/// `row_of(i)` and `down_of(i)` are sample i's upper row and the weight of the row below it.
template <int Bytes, class RowOf, class DownOf>
void sample_pixels(const ImageView& image, const Taps& columns, RowOf row_of, DownOf down_of,
                   Colours& colours) {
  const std::ptrdiff_t below = image.height > 1 ? image.stride : 0;
  Block<Pair> top;
  Block<Pair> bottom;
  for (int i = 0; i < block_size; ++i) {
    const std::uint8_t* pixel = row_of(i) + std::ptrdiff_t{columns.before[i]} * Bytes;
    top[i] = load_pair<Bytes>(pixel);
    bottom[i] = load_pair<Bytes>(pixel + below);
  }
  for (int i = 0; i < block_size; ++i) {
    const float across = columns.weight[i];
    const float down = down_of(i);
    colours[0][i] = mix<Bytes, 0>(top[i], bottom[i], across, down);
    colours[1][i] = mix<Bytes, Bytes == 1 ? 0 : 1>(top[i], bottom[i], across, down);
    colours[2][i] = mix<Bytes, Bytes == 1 ? 0 : 2>(top[i], bottom[i], across, down);
  }
}

template <class RowOf, class DownOf>
void sample(const ImageView& image, const Taps& columns, RowOf row_of, DownOf down_of, Colours& colours) {
  with_widest_vectors([&] {
    switch (bytes_per_pixel(image.format)) {
      case 1:
        return sample_pixels<1>(image, columns, row_of, down_of, colours);
      case 3:
        return sample_pixels<3>(image, columns, row_of, down_of, colours);
      default:
        return sample_pixels<4>(image, columns, row_of, down_of, colours);
    }
  });
}

struct Tap {
  std::int32_t before;
  float weight;
};

Tap tap_at(double position, int size) {
  const double inside = std::min(std::max(position - 0.5, 0.0), size - 1.0);
  const auto before = static_cast<std::int32_t>(std::min(inside, std::max(size - 2.0, 0.0)));
  return {before, static_cast<float>(inside - before)};
}

}  // namespace

void place_taps(Taps& taps, double first, double step, int size) {
  with_widest_vectors([&taps, first, step, size] {
    for (int i = 0; i < block_size; ++i) {
      const Tap tap = tap_at(first + i * step, size);
      taps.before[i] = tap.before;
      taps.weight[i] = tap.weight;
    }
  });
}

void sample_row(const ImageView& image, const Taps& columns, double y, Colours& colours) {
  const Tap tap = tap_at(y, image.height);
  const std::uint8_t* row = image.pixels + tap.before * image.stride;
  sample(image, columns, [row](int) { return row; }, [tap](int) { return tap.weight; }, colours);
}

void sample_line(const ImageView& image, const Taps& columns, const Taps& rows, Colours& colours) {
  sample(
      image, columns, [&](int i) { return image.pixels + rows.before[i] * image.stride; },
      [&](int i) { return rows.weight[i]; }, colours);
}

}  // namespace ortkit::image
