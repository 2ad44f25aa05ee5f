#include <cstddef>
#include <cstdint>
#include <span>

#include "ortkit/image.hpp"

/// A BGR frame to RGB planes from 0 to 1, as a detector takes them.
extern "C" [[gnu::visibility("default")]] void frame_to_tensor(const std::uint8_t* frame, int width,
                                                               int height, float* tensor, int side) {
  const std::span elements(tensor, std::size_t{3} * side * side);
  constexpr float scale = 1 / 255.F;
  ortkit::image_to_tensor({frame, width, height, ortkit::PixelFormat::bgr},
                          ortkit::Value::view(elements, {1, 3, side, side}),
                          {.scale = {scale, scale, scale}});
}
