#include "base/finding.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace ortkit {
namespace {

struct CodeName {
  Code code;
  std::string_view name;
};

constexpr CodeName code_names[] = {
    {Code::output_mismatch, "output-mismatch"},
    {Code::input_mismatch, "input-mismatch"},
    {Code::file_invalid, "file-invalid"},
    {Code::option_invalid, "option-invalid"},
    {Code::option_uninitialised, "option-uninitialised"},
    {Code::limit_exceeded, "limit-exceeded"},
    {Code::output_failed, "output-failed"},
    {Code::model_not_found, "model-not-found"},
    {Code::model_invalid, "model-invalid"},
    {Code::model_version, "model-version"},
    {Code::model_data_missing, "model-data-missing"},
    {Code::operator_unsupported, "operator-unsupported"},
    {Code::custom_operator_missing, "custom-operator-missing"},
    {Code::model_rejected, "model-rejected"},
    {Code::cpu_fallback, "cpu-fallback"},
    {Code::shape_profile, "shape-profile"},
    {Code::compiled_model_stale, "compiled-model-stale"},
    {Code::runtime_not_found, "runtime-not-found"},
    {Code::runtime_too_old, "runtime-too-old"},
    {Code::runtime_incomplete, "runtime-incomplete"},
    {Code::runtime_conflict, "runtime-conflict"},
    {Code::backend_not_built, "backend-not-built"},
    {Code::library_missing, "library-missing"},
    {Code::library_not_on_path, "library-not-on-path"},
    {Code::library_version, "library-version"},
    {Code::library_mixed, "library-mixed"},
    {Code::library_architecture, "library-architecture"},
    {Code::library_invalid, "library-invalid"},
    {Code::system_runtime, "system-runtime"},
    {Code::gpu_not_visible, "gpu-not-visible"},
    {Code::gpu_unsupported, "gpu-unsupported"},
    {Code::driver_too_old, "driver-too-old"},
    {Code::driver_mismatch, "driver-mismatch"},
    {Code::thread_affinity, "thread-affinity"},
    {Code::path_encoding, "path-encoding"},
    {Code::out_of_memory, "out-of-memory"},
    {Code::graph_capture, "graph-capture"},
    {Code::cancelled, "cancelled"},
    {Code::timeout, "timeout"},
    {Code::run_failed, "run-failed"},
    {Code::runtime_crashed, "runtime-crashed"},
};

// A cause ranks before whatever it could bring about.
int causal_rank(Code code) {
  if (code == Code::output_mismatch) return 1000;
  if (blame(code) != Blame::machine) return static_cast<int>(blame(code)) * 100;
  if (code < Code::backend_not_built) return 400;
  if (code == Code::backend_not_built) return 410;
  if (code <= Code::system_runtime) return 420;
  if (code == Code::driver_too_old || code == Code::driver_mismatch) return 430;
  return 440;
}

}  // namespace

std::optional<Code> parse_code(std::string_view name) {
  const auto* found = std::ranges::find(code_names, name, &CodeName::name);
  return found == std::end(code_names) ? std::nullopt : std::optional(found->code);
}

std::string_view to_string(Code code) {
  const auto* found = std::ranges::find(code_names, code, &CodeName::code);
  return found == std::end(code_names) ? "unknown" : found->name;
}

void sort_findings(std::vector<Finding>& findings) {
  std::ranges::stable_sort(findings, {}, [](const Finding& finding) { return causal_rank(finding.code); });
}

std::string to_string(const Finding& finding) {
  std::string result = fmt::format("{}: {}", to_string(finding.code), text::printable(finding.summary));
  for (const std::string& line : finding.evidence) result += "\n  evidence: " + text::printable(line);
  for (const std::string& line : finding.fix) result += "\n  fix: " + text::printable(line);
  return result;
}

}  // namespace ortkit
