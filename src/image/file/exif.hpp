#pragma once

#include <cstdint>
#include <span>

#include "ortkit/image_file.hpp"

namespace ortkit::image {

/// The orientation in EXIF data, from 1 to 8. Data that is damaged or silent gives 1, as in image viewers.
int exif_orientation(std::span<const std::uint8_t> exif);

/// The image as it is meant to be seen.
Image upright(Image stored, int orientation);

}  // namespace ortkit::image
