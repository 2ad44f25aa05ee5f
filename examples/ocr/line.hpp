#pragma once

#include <array>
#include <ortkit/image.hpp>
#include <string>

namespace ocr {

using ortkit::Point;

inline float dot(Point a, Point b) { return a.x * b.x + a.y * b.y; }

/// A rectangle at any angle.
struct Box {
  Point centre{};
  Point direction{1, 0};  ///< The unit vector along which its text runs.
  float length = 0;
  float height = 0;

  /// The point that lies `along` the text and `below` it, from the centre.
  Point at(float along, float below) const {
    return {centre.x + along * direction.x - below * direction.y,
            centre.y + along * direction.y + below * direction.x};
  }
  /// Clockwise from the text's own top left.
  std::array<Point, 4> corners() const {
    const float x = length / 2;
    const float y = height / 2;
    return {at(-x, -y), at(x, -y), at(x, y), at(-x, y)};
  }
  Box half_turned() const { return {centre, {-direction.x, -direction.y}, length, height}; }
  Box quarter_turned() const { return {centre, {-direction.y, direction.x}, height, length}; }
};

struct Line {
  Box box{};
  std::string text{};
  float score = 0;   ///< The mean probability of its characters.
  float way_up = 0;  ///< How sure the classifier was of which way up it is.
};

}  // namespace ocr
