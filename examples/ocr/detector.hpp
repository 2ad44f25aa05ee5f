#pragma once

#include <ortkit/image.hpp>
#include <ortkit/ortkit.hpp>
#include <vector>

#include "boxes.hpp"

namespace ocr {

/// Finds the lines of text on a page.
class Detector {
 public:
  /// A page with a side over `max_side` is searched at that size. Its lines are still read at full size.
  Detector(const ortkit::Session& session, int max_side) : frame_(session.bind()), max_side_(max_side) {}

  std::vector<Box> detect(const ortkit::ImageView& page);
  std::size_t allocations() const { return frame_.allocations(); }

 private:
  ortkit::Binding frame_;
  BoxFinder finder_;
  int max_side_;
};

}  // namespace ocr
