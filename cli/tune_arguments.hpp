#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "cli/arguments.hpp"
#include "cli/report.hpp"
#include "tools/tune/tune.hpp"

namespace ortkit::cli {

/// `compile --tune`: its arguments, its work and its part of the report.
class TuneArguments {
 public:
  void declare(Arguments& arguments);

  /// `compile_model`, with the fastest settings if tuning was asked for. Throws `option-invalid` too.
  CompileReport compile(const std::filesystem::path& model, const std::filesystem::path& output,
                        CompileOptions options);

  /// Adds `tuning` and its table, if there was any.
  void describe(Report& report) const;

 private:
  tools::TuneOptions goal() const;

  bool asked_ = false;
  bool half_precision_ = false;
  std::optional<double> seconds_;
  std::optional<std::string> aim_;
  tools::Tuning tuning_;
  std::string backends_;  // the list that the result was compiled for
};

}  // namespace ortkit::cli
