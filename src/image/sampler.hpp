#pragma once

#include <cstdint>

#include "image/block.hpp"
#include "ortkit/image.hpp"

namespace ortkit::image {

/// Along one axis of the image: the pixel before each sample, and the weight of the pixel after it.
struct Taps {
  Block<std::int32_t> before;
  Block<float> weight;
};

/// The taps of samples at `first + i * step`, on an axis of `size` pixels whose ends are repeated.
void place_taps(Taps& taps, double first, double step, int size);

/// Samples an image that is at least 2 pixels wide, along a row of it or along any line.
void sample_row(const ImageView& image, const Taps& columns, double y, Colours& colours);
void sample_line(const ImageView& image, const Taps& columns, const Taps& rows, Colours& colours);

}  // namespace ortkit::image
