#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "cli/arguments.hpp"
#include "cli/report.hpp"
#include "ortkit/value.hpp"

namespace ortkit::cli {

/// --top and --labels: a classifier's best classes in place of its scores.
class AnswerArguments {
 public:
  void declare(Arguments& arguments);

  /// Checks the arguments and reads the labels.
  void prepare();
  bool asked() const { return top_ || labels_file_; }

  /// Throws `input-mismatch` if an answer was asked for, and none of the outputs gives one.
  void require_answer(const Values& outputs) const;
  /// Whether an answer was asked for, and this output gives one.
  bool answers(const Value& output) const;

  std::vector<std::string> lines(const Value& output) const;
  Json json(const Value& output) const;

 private:
  std::size_t count() const { return static_cast<std::size_t>(top_.value_or(5)); }

  std::optional<int> top_;
  std::optional<std::filesystem::path> labels_file_;
  std::vector<std::string> labels_;
};

}  // namespace ortkit::cli
