#include "order.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace ocr {
namespace {

/// The direction that most of the text runs in.
Point page_direction(std::span<const Line> lines) {
  Point best{1, 0};
  float most = 0;
  for (const Line& candidate : lines) {
    Point sum;
    for (const Line& line : lines) {
      if (dot(line.box.direction, candidate.box.direction) < 0.998F) continue;  // over 3.6 degrees apart
      sum = {sum.x + line.box.direction.x * line.box.length, sum.y + line.box.direction.y * line.box.length};
    }
    if (const float length = std::hypot(sum.x, sum.y); length > most) {
      most = length;
      best = {sum.x / length, sum.y / length};
    }
  }
  return best;
}

struct Gap {
  std::size_t before = 0;  // the number of lines
  float size = 0;
};

/// Sorts lines along an axis, and lists the gaps that no line reaches into, from its centre by `reach`.
template <class Reach>
std::vector<Gap> gaps_along(std::span<Line> lines, Point axis, Reach reach) {
  const auto start = [&](const Line& line) { return dot(line.box.centre, axis) - reach(line.box); };
  std::ranges::stable_sort(lines, {}, start);
  std::vector<Gap> gaps;
  float end = start(lines.front());
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (start(lines[i]) > end) gaps.push_back({i, start(lines[i]) - end});
    end = std::max(end, start(lines[i]) + 2 * reach(lines[i].box));
  }
  return gaps;
}

bool is_prose(std::span<const Line> lines) {
  const auto long_lines =
      std::ranges::count_if(lines, [](const Line& l) { return l.box.length > 6 * l.box.height; });
  return long_lines >= 2 && 2 * long_lines > std::ssize(lines);
}

/// Cuts the page in two, between columns or else at the widest gap between rows, and sorts each part.
void cut(std::span<Line> lines, Point right) {
  if (lines.size() < 2) return;
  const auto cut_at = [&](Gap gap) {
    cut(lines.first(gap.before), right);
    cut(lines.subspan(gap.before), right);
  };
  const Point down{-right.y, right.x};
  const auto half_width = [&](const Box& box) {
    return (std::abs(dot(box.direction, right)) * box.length +
            std::abs(dot(box.direction, down)) * box.height) /
           2;
  };
  for (const Gap gap : gaps_along(lines, right, half_width)) {
    if (is_prose(lines.first(gap.before)) && is_prose(lines.subspan(gap.before))) return cut_at(gap);
  }
  const std::vector<Gap> gaps = gaps_along(lines, down, [](const Box& box) { return box.height / 4; });
  if (!gaps.empty()) return cut_at(std::ranges::max(gaps, {}, &Gap::size));
  std::ranges::stable_sort(lines, {}, [&](const Line& line) { return dot(line.box.centre, right); });
}

}  // namespace

void sort_for_reading(std::span<Line> lines) { cut(lines, page_direction(lines)); }

}  // namespace ocr
