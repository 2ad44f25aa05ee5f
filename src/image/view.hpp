#pragma once

#include <string>

#include "ortkit/error.hpp"
#include "ortkit/image.hpp"

namespace ortkit::image {

/// The same view with its stride spelled out. Throws `input-mismatch` if it cannot be an image.
inline ImageView checked(ImageView image) {
  const auto refuse = [&](const std::string& problem) {
    const std::string size = std::to_string(image.width) + "x" + std::to_string(image.height);
    throw Error(
        {.code = Code::input_mismatch, .subject = "image", .summary = "the " + size + " image " + problem});
  };
  const std::ptrdiff_t row = std::ptrdiff_t{image.width} * bytes_per_pixel(image.format);
  if (image.width < 1 || image.height < 1 || image.pixels == nullptr) refuse("has no pixels");
  if (image.stride == 0) image.stride = row;
  if (image.stride < row && image.stride > -row)
    refuse("has rows of " + std::to_string(row) + " bytes, but a stride of " + std::to_string(image.stride));
  return image;
}

constexpr bool is_blue_first(PixelFormat format) {
  return format == PixelFormat::bgr || format == PixelFormat::bgra;
}

}  // namespace ortkit::image
