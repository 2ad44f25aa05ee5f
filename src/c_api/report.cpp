#include "c_api/report.hpp"

#include <algorithm>

using namespace ortkit;
using namespace ortkit::c_api;

void ortkit_report::add_finding(const Finding& finding, std::string_view backend) {
  findings.push_back(keep(finding, backend));
  add_line((backend.empty() ? "" : std::string(backend) + ": ") + to_string(finding));
}

void ortkit_report::add_fallback(const Fallback& fallback) {
  for (const Finding& finding : fallback.findings) {
    fallbacks.push_back(keep(finding, fallback.backend));
    // When every backend has failed, the first one's findings are also the failure's.
    const std::string lines = to_string(finding);
    if (findings.empty() || text.find(lines) == std::string::npos)
      add_line("passed over " + fallback.backend + ": " + lines);
  }
}

void ortkit_report::add_note(const std::string& note) {
  if (std::ranges::count(notes, note) > 0) return;
  notes.push_back(note);
  // The public headers escape control characters only as part of a finding.
  const std::string escaped = to_string(Finding{.summary = note});
  add_line("note" + escaped.substr(escaped.find(':')));
}

ortkit_finding ortkit_report::keep(const Finding& finding, std::string_view backend) {
  Kept& kept = kept_.emplace_back(Kept{finding, std::string(backend)});
  kept.evidence = pointers_to(kept.finding.evidence);
  kept.fix = pointers_to(kept.finding.fix);
  return {.code = static_cast<ortkit_status>(finding.code),
          .backend = kept.backend.c_str(),
          .subject = kept.finding.subject.c_str(),
          .summary = kept.finding.summary.c_str(),
          .evidence = kept.evidence.data(),
          .evidence_count = kept.evidence.size(),
          .fix = kept.fix.data(),
          .fix_count = kept.fix.size()};
}

void ortkit_report::add_line(const std::string& line) { text += (text.empty() ? "" : "\n") + line; }

namespace ortkit::c_api {

std::unique_ptr<ortkit_report> report_of(std::span<const Finding> findings,
                                         std::span<const Fallback> fallbacks) {
  auto report = std::make_unique<ortkit_report>();
  for (const Finding& finding : findings) report->add_finding(finding);
  for (const Fallback& fallback : fallbacks) report->add_fallback(fallback);
  return report;
}

ortkit_report& no_memory_report = *report_of(std::vector<Finding>{{.code = Code::out_of_memory,
                                                                   .subject = "memory",
                                                                   .summary = "the host is out of memory"}})
                                       .release();

}  // namespace ortkit::c_api

const char* ortkit_version() { return ORTKIT_VERSION; }

const char* ortkit_status_name(ortkit_status status) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the names are literals
  return status == ORTKIT_OK ? "ok" : to_string(static_cast<Code>(status)).data();
}

const ortkit_finding* ortkit_report_finding(const ortkit_report* report, size_t index) {
  return report != nullptr && index < report->findings.size() ? &report->findings[index] : nullptr;
}

const ortkit_finding* ortkit_report_fallback(const ortkit_report* report, size_t index) {
  return report != nullptr && index < report->fallbacks.size() ? &report->fallbacks[index] : nullptr;
}

const char* ortkit_report_note(const ortkit_report* report, size_t index) {
  return report != nullptr && index < report->notes.size() ? report->notes[index].c_str() : nullptr;
}

const char* ortkit_report_text(const ortkit_report* report) {
  return report != nullptr ? report->text.c_str() : nullptr;
}

void ortkit_report_free(ortkit_report* report) {
  if (report != &no_memory_report) delete report;
}
