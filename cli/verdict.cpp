#include "cli/verdict.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace ortkit::cli {
namespace {

using OptionalDeviation = std::optional<tensor::Deviation>;

Json deviation_json(const OptionalDeviation& deviation) {
  if (!deviation) return nullptr;
  Json object = {
      {"index", deviation->index}, {"actual", deviation->actual}, {"reference", deviation->reference}};
  if (deviation->key) object["key"] = *deviation->key;
  return object;
}

Json comparison_json(const tensor::Comparison& comparison) {
  const auto error = [](const OptionalDeviation& deviation) { return deviation ? deviation->error : 0; };
  return {{"ok", comparison.agrees()},
          {"structure", comparison.structure.empty() ? Json() : Json(comparison.structure)},
          {"elements", comparison.elements},
          {"mismatched", comparison.mismatched},
          {"nans", comparison.nans},
          {"infinities", comparison.infinities},
          {"max_abs_error", error(comparison.largest_absolute)},
          {"max_abs_at", deviation_json(comparison.largest_absolute)},
          {"max_rel_error", error(comparison.largest_relative)},
          {"max_rel_at", deviation_json(comparison.largest_relative)}};
}

Json divergence_json(const std::optional<tools::Divergence>& divergence) {
  if (!divergence) return nullptr;
  Json object = {{"name", divergence->name},
                 {"op", divergence->op},
                 {"index", divergence->index},
                 {"output", divergence->output},
                 {"changed_weights", divergence->changed_weights}};
  object.update(comparison_json(divergence->comparison));
  return object;
}

std::vector<std::string> verdict_row(const Verdict& verdict) {
  const tensor::Comparison& comparison = verdict.comparison;
  if (!comparison.structure.empty()) return {verdict.name, verdict.type, "-", "-", "another type or shape"};
  const auto error = [](const OptionalDeviation& deviation) {
    return deviation ? fmt::format("{:.3g} at {}", deviation->error, tensor::format_place(*deviation)) : "0";
  };
  std::string count = fmt::format("{} of {}", comparison.mismatched, comparison.elements);
  if (comparison.nans > 0) count += fmt::format(", {} NaN", comparison.nans);
  if (comparison.infinities > 0) count += fmt::format(", {} infinite", comparison.infinities);
  return {verdict.name, verdict.type, error(comparison.largest_absolute), error(comparison.largest_relative),
          count};
}

// A tolerance that all of `failures` would pass, if they differ only by finite amounts.
std::optional<double> passing_atol(std::span<const Verdict* const> failures) {
  double largest = 0;
  for (const Verdict* failure : failures) {
    const tensor::Comparison& comparison = failure->comparison;
    if (!comparison.structure.empty() || comparison.nans + comparison.infinities > 0 ||
        !comparison.largest_absolute || failure->type.starts_with("bool") ||
        !std::isfinite(comparison.first_mismatch.value_or(tensor::Deviation{}).error)) {
      return std::nullopt;
    }
    largest = std::max(largest, comparison.largest_absolute->error);
  }
  const double unit = std::pow(10, std::floor(std::log10(largest)));
  return (std::floor(largest / unit) + 1) * unit;
}

}  // namespace

void report_verdicts(std::span<const Verdict> verdicts, std::span<const std::string> samples,
                     const tensor::Tolerance& tolerance, Report& report) {
  const bool several = samples.size() > 1;
  std::vector<std::vector<std::string>> rows{
      {"output", "type", "max abs error", "max rel error", "out of tolerance"}};
  if (several) rows.front().insert(rows.front().begin(), "sample");
  Json& outputs = report.fields["outputs"] = Json::array();
  std::vector<std::vector<const Verdict*>> failures;  // by output
  std::map<std::string_view, std::size_t> groups;
  for (const Verdict& verdict : verdicts) {
    Json& entry = outputs.emplace_back(verdict.output);
    std::vector<std::string>& row = rows.emplace_back(verdict_row(verdict));
    if (several) {
      entry["sample"] = verdict.sample;
      row.insert(row.begin(), std::to_string(verdict.sample));
    }
    entry.update(comparison_json(verdict.comparison));
    if (verdict.comparison.agrees()) continue;
    const auto [group, is_new] = groups.try_emplace(verdict.name, failures.size());
    (is_new ? failures.emplace_back() : failures[group->second]).push_back(&verdict);
  }
  report.table(rows);

  for (const std::vector<const Verdict*>& group : failures) {
    const Verdict& first = *group.front();
    Finding& finding =
        report.findings.emplace_back(tensor::mismatch_finding(first.name, first.comparison, tolerance));
    if (several) {
      finding.evidence.push_back(fmt::format("it differs in {} of {} samples; these figures are for {}",
                                             group.size(), samples.size(), samples[first.sample]));
    }
    if (const std::optional<double> atol = passing_atol(group)) {
      finding.fix.push_back(fmt::format("if an error of this size is acceptable: --atol {:.3g}", *atol));
    }
  }
}

void report_search(const tools::Search& search, bool against_data, Report& report) {
  report.fields["search"] = {{"node", divergence_json(search.diverging)},
                             {"first_difference", divergence_json(search.differing)},
                             {"compared", search.compared},
                             {"unmatched", search.unmatched}};
  if (search.diverging) report.findings.push_back(tools::divergence_finding(*search.diverging));
  Finding& finding = search.diverging ? report.findings.back() : report.findings.front();
  if (!search.diverging) {
    finding.evidence.push_back(
        fmt::format("of {} nodes compared, none diverges by more than rounding", search.compared));
  }
  if (const auto& differing = search.differing) {
    finding.evidence.push_back(
        fmt::format("values first differ, within tolerance, at {}", to_string(*differing)));
    for (const std::string& weight : differing->changed_weights) {
      finding.evidence.push_back(
          fmt::format("that node's weight '{}' is not the same as the reference's", weight));
    }
  }
  if (search.unmatched > 0) {
    finding.evidence.push_back(
        fmt::format("{} nodes were passed over, as the reference has no value named like their outputs",
                    search.unmatched));
  }
  if (!search.vanished) return;
  if (against_data) {
    finding.evidence.emplace_back("node by node, the outputs agree with the reference model on the CPU");
    finding.fix.insert(
        finding.fix.begin(),
        "test data holds no inner values: name the model that it was made with, with --reference MODEL");
  } else {
    finding.evidence.emplace_back(
        "the outputs agree once inner values are kept, which stops nodes from being fused");
    finding.fix.insert(finding.fix.begin(),
                       "the cause is likely a graph optimisation: try --option session.optimization=basic");
  }
}

}  // namespace ortkit::cli
