#include "session/machine_failure.hpp"

#include <fmt/format.h>

#include "backends/provider.hpp"
#include "base/text.hpp"
#include "runtime/discovery.hpp"

namespace ortkit::session {

runtime::Runtime& runtime_for(const Backend& first, const SessionOptions& options) {
  return runtime::find_runtime(options, [&](const std::filesystem::path& library) {
    return backends::Provider::of(first).shipped_with(library, options.search);
  });
}

std::vector<Finding> attach_findings(const runtime::Failure& failure, const Backend& backend,
                                     const runtime::Runtime& ort, const SessionOptions&) {
  Finding finding{.code = Code::gpu_not_visible,
                  .subject = std::string(backend.name()),
                  .summary = fmt::format("ONNX Runtime {} could not start {}", ort.version(), backend.name()),
                  .evidence = failure.log};
  finding.evidence.push_back(failure.message);
  const std::string said = text::join(finding.evidence);
  if (text::contains(said, "in this build") || text::contains(said, "Unknown provider name")) {
    finding.code = Code::backend_not_built;
  } else if (text::contains(said, "Failed to load")) {
    finding.code = Code::library_missing;
  } else if (text::contains(said, "provider option") && !text::contains(said, "CUDA failure")) {
    finding.code = Code::option_invalid;
  }
  return {finding};
}

}  // namespace ortkit::session
