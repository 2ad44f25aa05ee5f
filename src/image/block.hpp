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

// x86-64 promises only 128-bit vectors, so there the loops are compiled a second time for AVX2.
#if defined(__x86_64__) && defined(__ELF__)
template <class Loops>
[[gnu::target("avx2"), gnu::flatten]] void with_avx2(const Loops& loops) {
  loops();
}

template <class Loops>
void with_widest_vectors(const Loops& loops) {
  return __builtin_cpu_supports("avx2") ? with_avx2(loops) : loops();
}
#else
template <class Loops>
void with_widest_vectors(const Loops& loops) {
  loops();
}
#endif

}  // namespace ortkit::image
