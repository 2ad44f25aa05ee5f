#include "cli/compilation.hpp"

#include <string>
#include <vector>

#include "base/text.hpp"
#include "compile/record.hpp"
#include "tensor/shape.hpp"

namespace ortkit::cli {

void describe_compilation(const Compilation& record, Report& report) {
  report.fields["compiled"] = parse_json(compile::format_record(record));

  std::vector<std::vector<std::string>> rows{
      {"compiled", fmt::format("{}, for {}", to_string(record.form),
                               record.backend == "any" ? "any backend" : record.backend)},
      {"source", fmt::format("{} (XXH3-128 {})", record.source_name, record.source_hash)}};
  for (const auto& [name, value] : record.needs) rows.push_back({"needs", name + " " + value});
  for (const std::string& file : record.files) rows.push_back({"needs", file + " beside it"});
  for (const auto& [name, value] : record.options) rows.push_back({"option", name + "=" + value});
  for (const std::string& rewrite : record.rewrites) rows.push_back({"rewrite", rewrite});
  for (const std::string& line : record.notes) rows.push_back({"note", line});
  rows.push_back(
      {"verified", record.verified
                       ? fmt::format("yes, on {} sample{}: the largest error is {:.3g}", record.samples,
                                     record.samples == 1 ? "" : "s", record.largest_error)
                       : "no: " + record.reason});
  report.table(rows);
  if (record.profile.inputs.empty()) return;
  report.line("");
  describe_profile(record.profile, report);
}

void describe_profile(const ShapeProfile& profile, Report& report) {
  std::vector<std::vector<std::string>> rows{{"input", "min", "opt", "max"}};
  for (const auto& [name, range] : profile.inputs) {
    rows.push_back({name, tensor::format_dims(range.min), tensor::format_dims(range.opt),
                    tensor::format_dims(range.max)});
  }
  report.table(rows);
}

}  // namespace ortkit::cli
