#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ortkit/value.hpp"

/// A classifier's answer.
namespace ortkit::tools {

struct Ranked {
  std::size_t index = 0;
  std::string label{};  ///< Empty if there is none.
  double score = 0;
};

/// One label a line, or JSON: an array, or an object keyed by index, alone or as "id2label". Throws
/// `file-invalid`.
std::vector<std::string> read_labels(const std::filesystem::path& file);

/// How many classes a value scores: the last dimension above 1 of a tensor of floats or bytes, or the size of
/// the maps in a sequence. Nothing if it is not scores.
std::optional<std::size_t> count_classes(const Value& value);

/// For each row of scores, the best `count`, highest first and NaN last. `labels` is empty or one for each
/// class.
std::vector<std::vector<Ranked>> rank(const Value& scores, std::size_t count,
                                      std::span<const std::string> labels);

}  // namespace ortkit::tools
