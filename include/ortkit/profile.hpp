#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "ortkit/spec.hpp"

namespace ortkit {

/// The shapes that one input may take, dimension by dimension. `opt` is the one to be fastest at.
struct ShapeRange {
  Shape min{};
  Shape opt{};
  Shape max{};

  bool operator==(const ShapeRange&) const = default;
};

/// The shapes that one model's inputs take, which TensorRT must know before it builds an engine.
/// `Session::recorded_profile` makes one from real runs.
struct ORTKIT_API ShapeProfile {
  std::map<std::string, ShapeRange> inputs{};

  /// Reads what `save` wrote. Throws `file-invalid`, or `shape-profile` for a range that is out of order.
  static ShapeProfile load(const std::filesystem::path& file);

  /// Reads ours, Paddle's shape range file, PaddleOCR's inference.yml or trtexec's arguments, whichever
  /// `text` is, and checks the result against the model.
  static ShapeProfile convert(std::string_view text, const std::filesystem::path& model);

  /// Writes JSON, whole or not at all. Throws `output-failed`.
  void save(const std::filesystem::path& file) const;

  bool operator==(const ShapeProfile&) const = default;
};

}  // namespace ortkit
