#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "ortkit/value.hpp"

namespace ortkit {

/// A pixel's bytes, in memory order.
enum class PixelFormat { grey, rgb, bgr, rgba, bgra };

constexpr int bytes_per_pixel(PixelFormat format) {
  return format == PixelFormat::grey ? 1 : format == PixelFormat::rgb || format == PixelFormat::bgr ? 3 : 4;
}

/// The caller's 8-bit pixels, such as a camera's frame or a `cv::Mat`.
struct ImageView {
  const std::uint8_t* pixels = nullptr;  ///< The top left pixel.
  int width = 0;
  int height = 0;
  PixelFormat format = PixelFormat::rgb;
  std::ptrdiff_t stride = 0;  ///< Bytes from one row to the next. 0 for packed rows, negative for bottom-up.
};

/// A position in pixels. (0, 0) is the top left corner of the first pixel, and (0.5, 0.5) its centre.
struct Point {
  float x = 0;
  float y = 0;
};

/// A part of an image, at any angle, by the three corners that become these corners of the tensor.
struct Region {
  Point top_left{};
  Point top_right{};
  Point bottom_left{};
};

/// What to do when the image and the tensor differ in proportions.
enum class Fit {
  stretch,
  letterbox,  ///< Keep all of the image, and pad.
  crop,       ///< Fill all of the tensor, and cut off the rest.
};

enum class Layout {
  automatic,  ///< `chw` if the third dimension from the end is 1 or 3, otherwise `hwc`.
  chw,
  hwc,
};

/// Each element becomes `(level - mean) * scale`, for a level from 0 to 255.
struct ImageOptions {
  Fit fit = Fit::stretch;
  bool bgr = false;                     ///< The tensor's channels are blue, green, red.
  std::array<float, 3> mean{0, 0, 0};   ///< In the tensor's channel order.
  std::array<float, 3> scale{1, 1, 1};  ///< Likewise.
  Layout layout = Layout::automatic;
  float padding = 114;             ///< The level of a letterbox's bars.
  bool centre = true;              ///< Otherwise a letterbox or crop keeps to the top left.
  std::optional<Region> region{};  ///< Take only this. Beyond the image, its edge is repeated.
  std::size_t batch_index = 0;     ///< The image of the batch to write. The others are left alone.
};

/// Where the tensor lies in the image: the way back for the boxes and points that a model finds.
struct ORTKIT_API ImageMapping {
  Point origin{};     ///< The tensor's top left corner.
  Point right{1, 0};  ///< One of its columns further.
  Point down{0, 1};   ///< One of its rows further.

  Point to_image(Point in_tensor) const;
  Point to_tensor(Point in_image) const;
};

/// Resizes, normalises and stores an image in one pass, with bilinear sampling as in OpenCV.
///
/// `tensor` is usually `binding.input_value(name)`. It is float32, float16 or uint8 (rounded and clamped),
/// with or without a batch dimension, and has 3 channels, or 1 for luma. Alpha is ignored. Throws
/// `input-mismatch` for another tensor or an invalid image, and `option-invalid`.
ORTKIT_API ImageMapping image_to_tensor(const ImageView& image, const Value& tensor,
                                        const ImageOptions& options = {});

}  // namespace ortkit
