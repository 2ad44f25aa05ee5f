// Smooth lines on an RGB image.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <ortkit/image_file.hpp>

namespace example {

using Colour = std::array<std::uint8_t, 3>;

inline Colour colour_of(std::size_t index) {
  constexpr Colour palette[] = {{0, 114, 178},   {213, 94, 0},  {0, 158, 115},
                                {204, 121, 167}, {230, 159, 0}, {86, 180, 233}};
  return palette[index % std::size(palette)];
}

inline void draw_line(ortkit::Image& image, ortkit::Point from, ortkit::Point to, Colour colour,
                      float weight = 1) {
  const float radius = weight * std::max(1.F, static_cast<float>(std::max(image.width, image.height)) / 1000);
  const auto within = [](float position, int size) {
    return static_cast<int>(std::clamp(position, 0.F, static_cast<float>(size - 1)));
  };
  const int left = within(std::min(from.x, to.x) - radius - 1, image.width);
  const int right = within(std::max(from.x, to.x) + radius + 1, image.width);
  const int top = within(std::min(from.y, to.y) - radius - 1, image.height);
  const int bottom = within(std::max(from.y, to.y) + radius + 1, image.height);
  const ortkit::Point line{to.x - from.x, to.y - from.y};
  const float squared = std::max(line.x * line.x + line.y * line.y, 1e-6F);
  for (int y = top; y <= bottom; ++y) {
    for (int x = left; x <= right; ++x) {
      const ortkit::Point offset{x + 0.5F - from.x, y + 0.5F - from.y};
      const float along = std::clamp((offset.x * line.x + offset.y * line.y) / squared, 0.F, 1.F);
      const float distance = std::hypot(offset.x - along * line.x, offset.y - along * line.y);
      const float cover = std::clamp(radius + 0.5F - distance, 0.F, 1.F);
      std::uint8_t* pixel = &image.pixels[3 * (static_cast<std::size_t>(y) * image.width + x)];
      for (int c = 0; c < 3; ++c)
        pixel[c] = static_cast<std::uint8_t>(pixel[c] + cover * (colour[c] - pixel[c]));
    }
  }
}

inline void draw_outline(ortkit::Image& image, const std::array<ortkit::Point, 4>& corners, Colour colour) {
  for (std::size_t i = 0; i < 4; ++i) draw_line(image, corners[i], corners[(i + 1) % 4], colour);
}

}  // namespace example
