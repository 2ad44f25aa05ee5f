#include "session/open.hpp"

#include <algorithm>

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

// No install mends these, so the backends that were passed over on the way are beside the point.
bool is_broken_model(Code code) {
  return code == Code::model_invalid || code == Code::model_version || code == Code::model_data_missing ||
         code == Code::custom_operator_missing;
}

// When no backend got as far as reading the model, the CPU says whether mending the machine would be in vain.
// An unknown operator does not count under TensorRT, which brings some of its own.
std::vector<Finding> faults_of_the_model(const ModelFile& model, const SessionOptions& options) {
  const auto listed = [&](std::string_view name) {
    return std::ranges::count(options.backends, name, &Backend::name) > 0;
  };
  const bool compiled = std::ranges::count(model.onnx.graph.nodes, "EPContext", &graph::Node::op) > 0;
  if (listed("cpu") || compiled) return {};
  const std::optional<Error> error = error_on_cpu(model, options, options.runtime);
  if (!error || !is_broken_model(error->code())) return {};
  if (error->code() == Code::custom_operator_missing && listed("tensorrt")) return {};
  return error->findings();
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
      if (fault.name == wanted) first_findings = fallbacks.back().findings;
      std::erase_if(backends, [&](const Backend& backend) { return backend.name() == fault.name; });
    } catch (const Error& error) {
      if (is_broken_model(error.code())) throw;
      throw Error(error.findings(), fallbacks);
    }
  }
  if (std::vector<Finding> faults = faults_of_the_model(model, options); !faults.empty())
    throw Error(std::move(faults));
  throw Error(std::move(first_findings), fallbacks);
}

}  // namespace ortkit::session
