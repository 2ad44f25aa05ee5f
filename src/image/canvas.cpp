#include "image/canvas.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <string>
#include <type_traits>

#include "image/view.hpp"
#include "ortkit/error.hpp"

namespace ortkit::image {
namespace {

/// The same bits as `Float16(value)` for any number, without branches, so that it is vectorised.
std::uint16_t half_bits(float value) {
  const auto bits = std::bit_cast<std::int32_t>(value);
  const std::int32_t magnitude = std::min(bits & 0x7FFFFFFF, 0x47800000);  // 65536 becomes infinity
  const std::int32_t normal = (magnitude - (112 << 23) + 0xFFF + ((magnitude >> 13) & 1)) >> 13;
  // Adding 0.5 leaves a subnormal half's bits, rounded, at the bottom of the sum's.
  const std::int32_t subnormal =
      std::bit_cast<std::int32_t>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3F000000;
  const std::int32_t is_normal = -static_cast<std::int32_t>(magnitude >= 113 << 23);
  return static_cast<std::uint16_t>(((bits >> 16) & 0x8000) | (normal & is_normal) |
                                    (subnormal & ~is_normal));
}

template <class T>
T element_of(float value) {
  if constexpr (std::is_same_v<T, float>) {
    return value;
  } else if constexpr (std::is_same_v<T, std::uint16_t>) {
    return half_bits(value);
  } else {
    return static_cast<T>(static_cast<int>(std::min(255.0F, std::max(0.0F, value + 0.5F))));
  }
}

}  // namespace

Canvas::Canvas(const Value& tensor, PixelFormat source, const ImageOptions& options)
    : dtype_(tensor.dtype()), mean_(options.mean), scale_(options.scale) {
  const auto refuse = [&](const std::string& need) {
    throw Error(
        {.code = Code::input_mismatch,
         .subject = "tensor",
         .summary = fmt::format("an image needs a tensor {}, but this is {}", need, to_string(tensor))});
  };
  if (dtype_ != DType::float32 && dtype_ != DType::float16 && dtype_ != DType::uint8)
    refuse("of float32, float16 or uint8");
  const Shape& shape = tensor.shape();
  if (shape.size() != 3 && shape.size() != 4) refuse("of 3 or 4 dimensions");

  const auto is_channels = [](std::int64_t size) { return size == 1 || size == 3; };
  const auto sizes = std::span(shape).last<3>();
  planar_ = options.layout == Layout::automatic ? is_channels(sizes[0]) : options.layout == Layout::chw;
  const std::int64_t channels = sizes[planar_ ? 0 : 2];
  const std::int64_t height = sizes[planar_ ? 1 : 0];
  const std::int64_t width = sizes[planar_ ? 2 : 1];
  if (!is_channels(channels)) refuse("with 1 or 3 channels");
  if (std::min(width, height) < 1 || std::max(width, height) > 1 << 24)
    refuse("with sides from 1 to 16777216");
  const auto batch = static_cast<std::size_t>(shape.size() == 4 ? shape[0] : 1);
  if (options.batch_index >= batch)
    refuse(fmt::format("with a place for batch index {}", options.batch_index));

  channels_ = static_cast<int>(channels);
  height_ = static_cast<int>(height);
  width_ = static_cast<int>(width);
  const std::span<std::byte> bytes = tensor.mutable_bytes();
  elements_ = bytes.data() + bytes.size() / batch * options.batch_index;
  if (is_blue_first(source) != (options.bgr && channels == 3)) source_ = {2, 1, 0};
}

template <class T>
void Canvas::store_as(const Colours& colours, std::size_t pixel, int count) const {
  T* const elements = reinterpret_cast<T*>(elements_);
  const std::array<const float*, 3> levels{colours[source_[0]].data(), colours[source_[1]].data(),
                                           colours[source_[2]].data()};
  // Copies, which the compiler can see that no store changes.
  const std::array<float, 3> mean = mean_;
  const std::array<float, 3> scale = scale_;
  const auto element = [&](float level, int c) { return element_of<T>((level - mean[c]) * scale[c]); };

  if (channels_ == 1) {
    const auto [red, green, blue] = levels;
    for (int i = 0; i < count; ++i)  // arranged so that grey stays exact
      elements[pixel + i] =
          element(green[i] + 0.299F * (red[i] - green[i]) + 0.114F * (blue[i] - green[i]), 0);
  } else if (planar_) {
    for (int c = 0; c < 3; ++c) {
      T* const plane = elements + static_cast<std::size_t>(c) * width_ * height_ + pixel;
      for (int i = 0; i < count; ++i) plane[i] = element(levels[c][i], c);
    }
  } else {
    std::array<Block<T>, 3> planes;
    for (int c = 0; c < 3; ++c) {
      for (int i = 0; i < block_size; ++i) planes[c][i] = element(levels[c][i], c);
    }
    T* const row = elements + 3 * pixel;
    for (int i = 0; i < count; ++i) {
      for (int c = 0; c < 3; ++c) row[3 * i + c] = planes[c][i];
    }
  }
}

void Canvas::store(const Colours& colours, int x, int y, int count) const {
  const std::size_t pixel = static_cast<std::size_t>(y) * width_ + x;
  with_widest_vectors([&] {
    switch (dtype_) {
      case DType::float32:
        return store_as<float>(colours, pixel, count);
      case DType::float16:
        return store_as<std::uint16_t>(colours, pixel, count);
      default:
        return store_as<std::uint8_t>(colours, pixel, count);
    }
  });
}

}  // namespace ortkit::image
