#include "cli/answer.hpp"

#include <algorithm>

#include "tools/values/top.hpp"

namespace ortkit::cli {

void AnswerArguments::declare(Arguments& arguments) {
  arguments.option("--top", "K", top_, "Show a classifier's K best classes; 5 by default with --labels");
  arguments.option("--labels", "FILE", labels_file_, "The classes' names: one a line, or JSON");
}

void AnswerArguments::prepare() {
  if (top_ && *top_ < 1) invalid_option("--top", fmt::format("--top must be 1 or more, but is {}", *top_));
  if (labels_file_) labels_ = tools::read_labels(*labels_file_);
}

bool AnswerArguments::answers(const Value& output) const {
  const std::optional<std::size_t> classes = asked() ? tools::count_classes(output) : std::nullopt;
  return classes && (labels_.empty() || *classes == labels_.size());
}

void AnswerArguments::require_answer(const Values& outputs) const {
  if (!asked() ||
      std::ranges::any_of(outputs, [&](const NamedValue& output) { return answers(output.value); }))
    return;
  Finding finding{
      .code = Code::input_mismatch, .subject = "--top", .summary = "no output holds scores to rank"};
  if (labels_file_) {
    finding.subject = text::utf8(*labels_file_);
    finding.summary = fmt::format("'{}' has {} labels, but no output scores that many classes",
                                  finding.subject, labels_.size());
    finding.fix = {"look for a header, an empty line or a background class that only one of the two has"};
  }
  for (const auto& [name, value] : outputs)
    finding.evidence.push_back(fmt::format("output '{}' is {}", name, to_string(value)));
  throw Error(std::move(finding));
}

std::vector<std::string> AnswerArguments::lines(const Value& output) const {
  constexpr std::size_t most_rows = 20;
  const std::vector<std::vector<tools::Ranked>> rows = tools::rank(output, count(), labels_);
  std::vector<std::string> shown;
  for (std::size_t row = 0; row < std::min(rows.size(), most_rows); ++row) {
    for (const tools::Ranked& entry : rows[row]) {
      const std::string heading = rows.size() == 1             ? ""
                                  : &entry == rows[row].data() ? fmt::format("{:>2}: ", row)
                                                               : "    ";
      const std::string name =
          entry.label.empty() ? fmt::format("class {}", entry.index) : text::printable(entry.label);
      shown.push_back(fmt::format("{}{:<11.6g} {}", heading, entry.score, name));
    }
  }
  if (rows.size() > most_rows)
    shown.push_back(fmt::format("and {} more rows, which --json gives", rows.size() - most_rows));
  return shown;
}

Json AnswerArguments::json(const Value& output) const {
  Json rows = Json::array();
  for (const std::vector<tools::Ranked>& row : tools::rank(output, count(), labels_)) {
    Json& entries = rows.emplace_back(Json::array());
    for (const tools::Ranked& entry : row) {
      entries.push_back({{"index", entry.index},
                         {"label", entry.label.empty() ? Json() : Json(entry.label)},
                         {"score", entry.score}});
    }
  }
  return rows;
}

}  // namespace ortkit::cli
