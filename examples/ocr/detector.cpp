#include "detector.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "models.hpp"

namespace ocr {

std::vector<Box> Detector::detect(const ortkit::ImageView& page) {
  // Small pictures tend to hold small text, which is found better when enlarged.
  const auto longest = static_cast<float>(std::max(page.width, page.height));
  const float zoom = std::min(std::clamp(960 / longest, 1.F, 2.F), static_cast<float>(max_side_) / longest);
  // The model takes multiples of 32, and misses a line that has no room around it.
  const auto side = [zoom](int size) {
    return std::max(128, 32 * static_cast<int>(std::ceil(size * zoom / 32)));
  };
  const int width = side(page.width);
  const int height = side(page.height);
  frame_.reshape(0, {1, 3, height, width});

  ortkit::ImageOptions options = paddle_pixels;
  options.centre = true;
  options.padding = page.pixels[0];  // most likely the paper
  const ortkit::ImageMapping mapping = ortkit::image_to_tensor(page, frame_.input_value(0), options);
  frame_.run();
  if (frame_.output_shape(0) != ortkit::Shape{1, 1, height, width}) {
    throw std::runtime_error("the det model must give a probability for each pixel, not " +
                             to_string(frame_.output_value(0)));
  }

  std::vector<Box> boxes = finder_.find(frame_.output<float>(0), width);
  for (Box& box : boxes) {
    box.centre = mapping.to_image(box.centre);
    box.length *= mapping.right.x;
    box.height *= mapping.down.y;
  }
  return boxes;
}

}  // namespace ocr
