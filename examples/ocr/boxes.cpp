#include "boxes.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace ocr {
namespace {

constexpr float text_pixel = 0.3F;
constexpr float text_blob = 0.55F;
constexpr float thinnest_blob = 3;
/// The detector was trained to mark a line shrunk by this times its area over its perimeter.
constexpr float growth = 1.6F;

/// Andrew's monotone chain.
std::vector<Point> convex_hull(std::vector<Point>& points) {
  std::ranges::sort(points, {}, [](Point p) { return std::pair(p.x, p.y); });
  std::vector<Point> hull;
  for (int side = 0; side < 2; ++side) {
    const std::size_t first = hull.size();
    for (const Point p : points) {
      while (hull.size() >= first + 2) {
        const Point a = hull[hull.size() - 2];
        const Point b = hull.back();
        if ((b.x - a.x) * (p.y - a.y) > (b.y - a.y) * (p.x - a.x)) break;
        hull.pop_back();
      }
      hull.push_back(p);
    }
    hull.pop_back();
    std::ranges::reverse(points);
  }
  return hull;
}

/// The smallest rectangle around a hull lies along one of its edges.
Box smallest_box(const std::vector<Point>& hull) {
  Box best{.length = std::numeric_limits<float>::infinity(), .height = 1};
  for (std::size_t i = 0; i < hull.size(); ++i) {
    const Point next = hull[(i + 1) % hull.size()];
    const float edge = std::hypot(next.x - hull[i].x, next.y - hull[i].y);
    const Box frame{.direction = {(next.x - hull[i].x) / edge, (next.y - hull[i].y) / edge}};
    const auto extent = [&](Point axis) {
      const auto [least, most] = std::ranges::minmax(hull, {}, [&](Point p) { return dot(p, axis); });
      return std::pair(dot(least, axis), dot(most, axis));
    };
    const auto [left, right] = extent(frame.direction);
    const auto [top, bottom] = extent(frame.quarter_turned().direction);
    if ((right - left) * (bottom - top) < best.length * best.height)
      best = {frame.at((left + right) / 2, (top + bottom) / 2), frame.direction, right - left, bottom - top};
  }
  return best;
}

Box along_the_text(Box box) {
  while (box.direction.x < std::abs(box.direction.y)) box = box.quarter_turned();
  return box.height >= 1.5F * box.length ? box.quarter_turned() : box;
}

}  // namespace

/// Fills the blob around `seed` row by row, notes where the rows end, and returns its mean probability.
float BoxFinder::take_blob(std::span<const float> map, int width, int seed) {
  double sum = 0;
  int count = 0;
  outline_.clear();
  seeds_.assign(1, seed);
  while (!seeds_.empty()) {
    int begin = seeds_.back();
    seeds_.pop_back();
    if (waiting_[begin] == 0) continue;
    const int y = begin / width;
    const int row = y * width;
    while (begin > row && waiting_[begin - 1] != 0) --begin;
    int end = begin;
    for (; end < row + width && waiting_[end] != 0; ++end, ++count) {
      waiting_[end] = 0;
      sum += map[end];
    }
    for (const int x : {begin - row, end - row}) {
      for (const int edge : {y, y + 1}) outline_.push_back({static_cast<float>(x), static_cast<float>(edge)});
    }
    for (const int step : {-width, width}) {
      if (row + step < 0 || row + step >= std::ssize(map)) continue;
      for (int i = std::max(begin - 1, row); i < std::min(end + 1, row + width); ++i) {
        if (waiting_[i + step] != 0) seeds_.push_back(i + step);
      }
    }
  }
  return static_cast<float>(sum / count);
}

std::vector<Box> BoxFinder::find(std::span<const float> map, int width) {
  waiting_.resize(map.size());
  std::ranges::transform(map, waiting_.begin(), [](float probability) { return probability > text_pixel; });
  std::vector<Box> boxes;
  for (auto seed = waiting_.begin(); (seed = std::find(seed, waiting_.end(), 1)) != waiting_.end();) {
    if (take_blob(map, width, static_cast<int>(seed - waiting_.begin())) < text_blob) continue;
    Box box = smallest_box(convex_hull(outline_));
    if (std::min(box.length, box.height) < thinnest_blob) continue;
    const float margins = growth * box.length * box.height / (box.length + box.height);
    box.length += margins;
    box.height += margins;
    boxes.push_back(along_the_text(box));
  }
  return boxes;
}

}  // namespace ocr
