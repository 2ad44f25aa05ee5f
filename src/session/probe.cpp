#include "session/probe.hpp"

#include <string>

#include "backends/provider.hpp"
#include "base/finding.hpp"
#include "runtime/log.hpp"
#include "session/load.hpp"
#include "session/machine_failure.hpp"

namespace ortkit::session {

runtime::Runtime& probe_backend(const Backend& backend, const SessionOptions& options) try {
  runtime::Runtime& ort = runtime_for(backend, options);
  const backends::Provider& provider = backends::Provider::of(backend);
  const backends::Turn turn(provider.turn());
  const runtime::Log quiet({}, LogLevel::error);
  const runtime::Log::Capture capture(quiet);
  try {
    const auto unused = ort.make(ort->ReleaseSessionOptions, ort->CreateSessionOptions);
    backends::Attachment attachment{ort, unused.get(), options.search};
    attachment.model_digest = [] { return std::string(); };
    provider.attach(attachment);
  } catch (const runtime::Failure& failure) {
    throw Error(attach_findings(failure, backend, ort, options));
  }
  return ort;
} catch (const Error& error) {
  if (blame(error.code()) == Blame::machine) throw BackendFault(backend, error.findings());
  throw;
}

}  // namespace ortkit::session
