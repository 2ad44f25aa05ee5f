#include "yolo.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <stdexcept>

namespace detect {
namespace {

constexpr std::size_t most_objects = 300;

/// The boxes that score enough. The longer axis counts boxes: there are thousands, and far fewer classes.
template <class T>
std::vector<Object> candidates(const ortkit::Value& output, float least_score) {
  const ortkit::Shape& shape = output.shape();
  if (shape.size() != 3 || shape[0] != 1 || shape[1] < 5 || shape[2] < 6)
    throw std::runtime_error("a YOLOv5 or YOLOv8 detector does not give " + to_string(output));
  const std::span<const T> values = output.data<T>();
  const bool v5 = shape[1] > shape[2];
  const std::size_t boxes = shape[v5 ? 1 : 2];
  const std::size_t fields = shape[v5 ? 2 : 1];
  const std::size_t first_class = v5 ? 5 : 4;

  std::vector<Object> found;
  for (std::size_t box = 0; box < boxes; ++box) {
    const auto field = [&](std::size_t i) -> float {
      return values[v5 ? box * fields + i : i * boxes + box];
    };
    const float objectness = v5 ? field(4) : 1;
    if (objectness <= least_score) continue;
    std::size_t best = first_class;
    for (std::size_t i = first_class + 1; i < fields; ++i) {
      if (field(i) > field(best)) best = i;
    }
    const float score = objectness * field(best);
    if (score > least_score && std::isfinite(score + field(0) + field(1) + field(2) + field(3))) {
      found.push_back({.top_left = {field(0) - field(2) / 2, field(1) - field(3) / 2},
                       .bottom_right = {field(0) + field(2) / 2, field(1) + field(3) / 2},
                       .label = best - first_class,
                       .score = score});
    }
  }
  return found;
}

float area(ortkit::Point top_left, ortkit::Point bottom_right) {
  return std::max(0.F, bottom_right.x - top_left.x) * std::max(0.F, bottom_right.y - top_left.y);
}

float intersection_over_union(const Object& a, const Object& b) {
  const float shared =
      area({std::max(a.top_left.x, b.top_left.x), std::max(a.top_left.y, b.top_left.y)},
           {std::min(a.bottom_right.x, b.bottom_right.x), std::min(a.bottom_right.y, b.bottom_right.y)});
  return shared / (area(a.top_left, a.bottom_right) + area(b.top_left, b.bottom_right) - shared);
}

/// Non-maximum suppression: keeps each object that no likelier one of its class overlaps too much.
std::vector<Object> suppress(std::vector<Object> objects, float overlap) {
  std::ranges::stable_sort(objects, std::greater(), &Object::score);
  std::vector<Object> kept;
  for (const Object& object : objects) {
    const auto covers = [&](const Object& other) {
      return other.label == object.label && intersection_over_union(object, other) > overlap;
    };
    if (std::ranges::none_of(kept, covers)) kept.push_back(object);
    if (kept.size() == most_objects) break;
  }
  return kept;
}

}  // namespace

Yolo::Yolo(const ortkit::Session& session, const Settings& settings)
    : frame_(session.bind({}, {session.outputs().at(0).name})), settings_(settings) {
  const ortkit::ValueSpec& input = session.inputs().at(0);
  if (!input.dims || input.dims->size() != 4)
    throw std::runtime_error("a detector takes a batch of images, not " + to_string(input));
  ortkit::Shape shape{1, 3, settings.size, settings.size};
  for (std::size_t i = 1; i < 4; ++i) {
    if ((*input.dims)[i].size > 0) shape[i] = (*input.dims)[i].size;
  }
  frame_.reshape(0, shape);
}

std::vector<Object> Yolo::detect(const ortkit::ImageView& picture) {
  const ortkit::Value input = frame_.input_value(0);
  const float scale = input.dtype() == ortkit::DType::uint8 ? 1 : 1 / 255.F;
  const ortkit::ImageMapping mapping = ortkit::image_to_tensor(
      picture, input, {.fit = ortkit::Fit::letterbox, .scale = {scale, scale, scale}});
  frame_.run();

  const ortkit::Value output = frame_.output_value(0);
  const auto read =
      output.dtype() == ortkit::DType::float16 ? candidates<ortkit::Float16> : candidates<float>;
  std::vector<Object> objects = suppress(read(output, settings_.score), settings_.overlap);
  for (Object& object : objects) {
    for (ortkit::Point* corner : {&object.top_left, &object.bottom_right}) {
      const ortkit::Point point = mapping.to_image(*corner);
      *corner = {std::clamp<float>(point.x, 0, picture.width), std::clamp<float>(point.y, 0, picture.height)};
    }
  }
  std::erase_if(objects,
                [](const Object& object) { return area(object.top_left, object.bottom_right) == 0; });
  return objects;
}

std::vector<std::string> class_names(const ortkit::Session& session) {
  const auto& metadata = session.metadata().custom;
  const std::string text =
      metadata.contains("names") ? metadata.at("names") : "";  // {0: 'person', 1: 'bicycle'}
  std::vector<std::string> names;
  for (std::size_t open = 0; (open = text.find_first_of("'\"", open)) != std::string::npos;) {
    const std::size_t close = std::min(text.find(text[open], open + 1), text.size());
    names.push_back(text.substr(open + 1, close - open - 1));
    open = close + 1;
  }
  return names;
}

}  // namespace detect
