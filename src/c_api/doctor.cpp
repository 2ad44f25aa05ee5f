#include "ortkit/doctor.hpp"

#include "c_api/options.hpp"
#include "c_api/report.hpp"
#include "ortkit/explain.hpp"

using namespace ortkit;
using namespace ortkit::c_api;

namespace {

void add_diagnosis(ortkit_report& report, const Diagnosis& diagnosis, std::string_view backend) {
  for (const Finding& finding : diagnosis.findings) report.add_finding(finding, backend);
  for (const std::string& note : diagnosis.notes) report.add_note(note);
}

}  // namespace

ortkit_status ortkit_diagnose(const ortkit_options* options, ortkit_report** report, ortkit_report** error) {
  return guarded(error, [&] {
    ortkit_report*& made = result(report, "report");
    const SessionOptions given = options_or_defaults(options);
    auto all = std::make_unique<ortkit_report>();
    for (const Backend& backend : given.backends)
      add_diagnosis(*all, diagnose(backend, given), backend.name());
    made = all.release();
  });
}

ortkit_status ortkit_diagnose_library(const char* path, const ortkit_options* options, ortkit_report** report,
                                      ortkit_report** error) {
  return guarded(error, [&] {
    ortkit_report*& made = result(report, "report");
    auto all = std::make_unique<ortkit_report>();
    add_diagnosis(*all, diagnose_library(path_argument(path, "path"), options_or_defaults(options).search),
                  {});
    made = all.release();
  });
}

ortkit_status ortkit_explain(const void* log, size_t byte_count, ortkit_report** report,
                             ortkit_report** error) {
  return guarded(error, [&] {
    ortkit_report*& made = result(report, "report");
    const std::span<const char> text = array(static_cast<const char*>(log), byte_count, "log");
    made = report_of(explain(std::string_view(text.data(), text.size()))).release();
  });
}
