#include "diagnosis/log/verdict.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "base/finding.hpp"
#include "diagnosis/log/facts.hpp"

namespace ortkit::diagnosis::log {
namespace {

constexpr std::size_t most_root_causes = 8;
constexpr std::uint64_t lines_in_view = 20;  // a line further down than this gets its number

// Whether findings of code `a` are listed before those of `b`.
bool precedes(Code a, Code b) {
  std::vector<Finding> pair{{.code = b}, {.code = a}};
  sort_findings(pair);
  return pair[0].code != b;
}

// One message often fits several rules. The one with more facts has understood more of it.
bool repeats(const Sighting& a, const Sighting& b) {
  constexpr std::uint64_t message_size = 200;
  const bool close = std::max(a.offset, b.offset) - std::min(a.offset, b.offset) < message_size;
  const bool same_message = close && (a.rule != b.rule || a.facts.size() != b.facts.size());
  return a.code() == b.code() && (a.subject == b.subject || same_message);
}

std::vector<Finding> findings_of(const Sighting& sighting) {
  const std::vector<Cause>& causes = sighting.rule->causes;
  std::vector<Finding> findings;
  for (const Cause& cause : causes) {
    Finding finding = finding_of(sighting, cause);
    if (!findings.empty()) {
      finding.summary = fmt::format("or else (possible cause {} of {}) {}", findings.size() + 1,
                                    causes.size(), finding.summary);
    } else if (causes.size() > 1) {
      finding.summary += fmt::format(" (the likeliest of {} possible causes)", causes.size());
      finding.fix.push_back("to settle which, run this on the machine that wrote the log: " +
                            fill(sighting.rule->doctor, sighting.facts).value_or("ortkit doctor"));
    }
    findings.push_back(std::move(finding));
  }
  return findings;
}

}  // namespace

std::vector<Sighting> root_causes(std::vector<Sighting> sightings) {
  std::ranges::stable_sort(sightings, [](const Sighting& a, const Sighting& b) {
    if (a.rule->depth != b.rule->depth) return a.rule->depth < b.rule->depth;
    // A mangled path makes files seem absent, so it comes before what is said of them.
    const bool a_mangled = a.code() == Code::path_encoding;
    if (a_mangled != (b.code() == Code::path_encoding)) return a_mangled;
    return precedes(a.code(), b.code());
  });
  std::vector<Sighting> roots;
  for (Sighting& sighting : sightings) {
    const Depth depth = sighting.rule->depth;
    if (!roots.empty() && depth != roots[0].rule->depth && depth != Depth::warning) continue;
    const auto same =
        std::ranges::find_if(roots, [&](const Sighting& root) { return repeats(root, sighting); });
    if (same == roots.end()) {
      if (roots.size() < most_root_causes) roots.push_back(std::move(sighting));
    } else if (depth == same->rule->depth && sighting.facts.size() > same->facts.size()) {
      *same = std::move(sighting);
    }
  }
  return roots;
}

Finding finding_of(const Sighting& sighting, const Cause& cause) {
  Finding finding{.code = cause.code,
                  .subject = sighting.subject,
                  .summary = fill(cause.summary, sighting.facts).value_or(sighting.quote),
                  .evidence = {sighting.quote}};
  for (const std::string_view step : cause.fix) {
    if (std::optional<std::string> filled = fill(step, sighting.facts))
      finding.fix.push_back(std::move(*filled));
  }
  return finding;
}

std::vector<Finding> verdict(std::vector<Sighting> sightings) {
  std::vector<Finding> all;
  for (const Sighting& root : root_causes(std::move(sightings))) {
    std::vector<Finding> findings = findings_of(root);
    if (root.line > lines_in_view)
      findings[0].evidence.push_back(fmt::format("that is line {} of the log", root.line));
    std::ranges::move(findings, std::back_inserter(all));
  }
  return all;
}

}  // namespace ortkit::diagnosis::log
