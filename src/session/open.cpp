#include "session/open.hpp"

#include <fmt/format.h>

#include "session/load.hpp"
#include "session/ranges.hpp"

namespace ortkit::session {
namespace {

// A backend that loaded but took no node has been passed over as much as one that did not load.
void record_idle_backends(const Engine& engine, const ModelFile& model, std::vector<Fallback>& fallbacks) {
  for (const Backend& backend : engine.backends) {
    const std::string name(backend.name());
    if (name == engine.backend) return;
    fallbacks.push_back(
        {name,
         {{.code = Code::model_rejected,
           .subject = name,
           .summary = fmt::format("{} loaded, but took none of the nodes of {}", name, model.name())}}});
  }
}

}  // namespace

std::shared_ptr<const Engine> open_engine(const ModelFile& model, const SessionOptions& options,
                                          std::vector<Backend> backends, std::vector<Fallback>& fallbacks,
                                          const Attempt& attempt) {
  const std::string wanted(backends.front().name());
  std::vector<Finding> first_findings;
  while (!backends.empty()) {
    try {
      settle_profile(backends, model, options);
      std::shared_ptr<const Engine> engine =
          attempt ? attempt(backends) : load_engine(model, options, backends);
      record_idle_backends(*engine, model, fallbacks);
      return engine;
    } catch (const BackendFault& fault) {
      fallbacks.push_back({fault.name, fault.findings()});
      if (fault.name == wanted) first_findings = fault.findings();
      std::erase_if(backends, [&](const Backend& backend) { return backend.name() == fault.name; });
    } catch (const Error& error) {
      throw Error(error.findings(), fallbacks);
    }
  }
  throw Error(std::move(first_findings), fallbacks);
}

}  // namespace ortkit::session
