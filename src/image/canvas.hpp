#pragma once

#include <array>
#include <cstddef>

#include "image/block.hpp"
#include "ortkit/image.hpp"

namespace ortkit::image {

/// One image's place in a tensor. It normalises levels, and stores them in the tensor's type and layout.
class Canvas {
 public:
  /// Throws `input-mismatch` if the tensor cannot hold an image.
  Canvas(const Value& tensor, PixelFormat source, const ImageOptions& options);

  int width() const { return width_; }
  int height() const { return height_; }

  /// Stores the first `count` pixels of a block, from (x, y) to the right.
  void store(const Colours& colours, int x, int y, int count) const;

 private:
  template <class T>
  void store_as(const Colours& colours, std::size_t pixel, int count) const;

  DType dtype_;
  std::byte* elements_ = nullptr;
  int width_ = 0;
  int height_ = 0;
  int channels_ = 0;
  bool planar_ = true;
  std::array<int, 3> source_{0, 1, 2};  // the image's channel for each of the tensor's
  std::array<float, 3> mean_;
  std::array<float, 3> scale_;
};

}  // namespace ortkit::image
