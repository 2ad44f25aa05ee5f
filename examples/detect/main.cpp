// Finds objects in pictures with a YOLOv5 or YOLOv8 model.

#include <cstdio>
#include <ortkit/image_file.hpp>

#include "../common/command_line.hpp"
#include "../common/draw.hpp"
#include "yolo.hpp"

namespace {

namespace fs = std::filesystem;

constexpr const char* usage =
    "usage: ortkit-detect MODEL_OR_FOLDER PICTURE... [--json] [--draw FOLDER] [--score 0.25] [--size 640]\n"
    "       [--overlap 0.45] [--backend LIST] [--cache FOLDER] [--threads N] [--runtime LIBRARY]";

fs::path model_in(const fs::path& place) {
  if (!fs::is_directory(place)) return place;
  std::vector<fs::path> models;
  for (const fs::path& file : fs::directory_iterator(place)) {
    if (file.extension() == ".onnx") models.push_back(file);
  }
  if (models.size() == 1) return models.front();
  throw std::runtime_error(place.string() + " must hold one .onnx file, but has " +
                           std::to_string(models.size()));
}

void print(const std::string& file, const std::vector<detect::Object>& objects,
           const std::vector<std::string>& names, bool json) {
  if (json) std::printf(R"({"file": %s, "objects": [)", example::json_string(file).c_str());
  for (const detect::Object& object : objects) {
    const auto [from, to, label, score] = object;
    const std::string name = label < names.size() ? names[label] : std::to_string(label);
    if (json) {
      std::printf(R"(%s{"class": %zu, "name": %s, "score": %.4f, "box": [%.1f, %.1f, %.1f, %.1f]})",
                  &object == objects.data() ? "" : ", ", label, example::json_string(name).c_str(), score,
                  from.x, from.y, to.x, to.y);
    } else {
      std::printf("%s: %s %.2f, from %.0f,%.0f to %.0f,%.0f\n", file.c_str(), name.c_str(), score, from.x,
                  from.y, to.x, to.y);
    }
  }
  if (json) std::puts("]}");
}

void find_objects(const example::Arguments& arguments) {
  const ortkit::Session session(model_in(arguments.paths.front()), arguments.session_options());
  example::report_fallbacks(session);
  const detect::Settings usual;
  detect::Yolo yolo(session, {.size = arguments.number("--size", usual.size, 32, 8192),
                              .score = arguments.number("--score", usual.score, 0.F, 1.F),
                              .overlap = arguments.number("--overlap", usual.overlap, 0.F, 1.F)});
  const std::vector<std::string> names = detect::class_names(session);

  for (const fs::path& file : std::span(arguments.paths).subspan(1)) {
    ortkit::Image picture = ortkit::load_image(file);
    const std::vector<detect::Object> objects = yolo.detect(picture);
    print(file.string(), objects, names, arguments.has("--json"));
    if (!arguments.has("--draw")) continue;
    for (const auto& [from, to, label, score] : objects)
      example::draw_outline(picture, {from, {to.x, from.y}, to, {from.x, to.y}}, example::colour_of(label));
    ortkit::save_png(arguments.drawing_of(file), picture);
  }
}

}  // namespace

int main(int argc, char** argv) { return example::run(find_objects, argc, argv, usage); }
