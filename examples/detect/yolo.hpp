#pragma once

#include <cstddef>
#include <ortkit/image.hpp>
#include <ortkit/ortkit.hpp>
#include <string>
#include <vector>

namespace detect {

struct Object {
  ortkit::Point top_left{};
  ortkit::Point bottom_right{};
  std::size_t label = 0;
  float score = 0;
};

struct Settings {
  int size = 640;         ///< The input's sides, where the model leaves them free.
  float score = 0.25F;    ///< The least score of an object.
  float overlap = 0.45F;  ///< The most intersection over union of two objects of one class.
};

/// A YOLO detector with either kind of output:
///   YOLOv5, [1, boxes, 5 + classes]: centre, size, objectness and class scores, box after box;
///   YOLOv8, [1, 4 + classes, boxes]: centre, size and class scores, field after field.
class Yolo {
 public:
  Yolo(const ortkit::Session& session, const Settings& settings);

  /// The likeliest first, in the picture's coordinates.
  std::vector<Object> detect(const ortkit::ImageView& picture);

 private:
  ortkit::Binding frame_;
  Settings settings_;
};

/// The classes' names, from the metadata that Ultralytics' exporters write. Empty without it.
std::vector<std::string> class_names(const ortkit::Session& session);

}  // namespace detect
