#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "line.hpp"

namespace ocr {

/// Turns a detector's map of text probabilities into boxes. It keeps its working memory between pages.
class BoxFinder {
 public:
  /// Each box runs to the right or, if it is tall, downwards. Which way up its text is remains open.
  std::vector<Box> find(std::span<const float> map, int width);

 private:
  float take_blob(std::span<const float> map, int width, int seed);

  std::vector<std::uint8_t> waiting_;  // text pixels that no blob has taken
  std::vector<int> seeds_;
  std::vector<Point> outline_;
};

}  // namespace ocr
