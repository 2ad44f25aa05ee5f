#pragma once

#include <exception>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ortkit/export.hpp"

namespace ortkit {

/// What went wrong. A code's hundreds are the command's exit status, and its number never changes.
enum class Code {
  // A comparison.
  output_mismatch = 100,

  // The caller.
  input_mismatch = 200,
  file_invalid,
  option_invalid,
  option_uninitialised,
  limit_exceeded,
  output_failed,

  // The model.
  model_not_found = 300,
  model_invalid,
  model_version,
  model_data_missing,
  operator_unsupported,
  custom_operator_missing,
  model_rejected,
  cpu_fallback,
  shape_profile,
  compiled_model_stale,

  // The machine.
  runtime_not_found = 400,
  runtime_too_old,
  runtime_incomplete,
  runtime_conflict,
  backend_not_built,
  library_missing,
  library_not_on_path,
  library_version,
  library_mixed,
  library_architecture,
  library_invalid,
  system_runtime,
  gpu_not_visible,
  gpu_unsupported,
  driver_too_old,
  driver_mismatch,
  thread_affinity,
  path_encoding,

  // The run.
  out_of_memory = 500,
  graph_capture,
  cancelled,
  timeout,
  run_failed,
  runtime_crashed,
};

/// One cause of a failure. Programs match `code` and `subject`; the other texts are for people and may
/// change. All texts are UTF-8.
struct Finding {
  Code code = Code::run_failed;
  std::string subject{};                ///< The thing at fault: a library, an input, an option, an operator.
  std::string summary{};                ///< One sentence, with the actual values.
  std::vector<std::string> evidence{};  ///< What it was concluded from, ONNX Runtime's own message included.
  std::vector<std::string> fix{};       ///< Steps or commands, the most likely first.

  bool operator==(const Finding&) const = default;
};

/// A backend that was listed but passed over, and why.
struct Fallback {
  std::string backend{};
  std::vector<Finding> findings{};
};

/// The one exception that ortkit throws.
class ORTKIT_API Error : public std::exception {
 public:
  explicit Error(Finding finding);
  explicit Error(std::vector<Finding> findings, std::vector<Fallback> fallbacks = {});

  /// Root cause first. Never empty.
  const std::vector<Finding>& findings() const noexcept;
  /// The first finding's code.
  Code code() const noexcept;
  /// The backends that had been passed over when a load failed.
  const std::vector<Fallback>& fallbacks() const noexcept;
  /// Every finding as text, with its evidence and fix.
  const char* what() const noexcept override;

 private:
  struct Details;
  std::shared_ptr<const Details> details_;
};

/// The hyphenated name, such as "library-missing".
ORTKIT_API std::string_view to_string(Code code);
/// Several lines, safe to print on a terminal.
ORTKIT_API std::string to_string(const Finding& finding);

}  // namespace ortkit
