#pragma once

#include <array>

namespace ortkit::image {

/// A row is made in blocks of this many pixels, which stay in the first-level cache from the image to the
/// tensor. Loops of this fixed length are vectorised by every compiler, for every processor.
inline constexpr int block_size = 64;

template <class T>
using Block = std::array<T, block_size>;

/// A block's levels, from 0 to 255, with channels in the image's order.
using Colours = std::array<Block<float>, 3>;

}  // namespace ortkit::image
