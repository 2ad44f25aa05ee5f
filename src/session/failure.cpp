#include "session/failure.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "graph/read.hpp"

namespace ortkit::session {

platform::FileBytes open_model(const std::filesystem::path& path) {
  return platform::FileBytes(path, Code::model_not_found);
}

graph::Model parse_model(const ModelFile& model) { return graph::parse(model.bytes, model.owner); }

std::vector<Finding> load_findings(const runtime::Failure& failure, const ModelFile& model,
                                   const runtime::Runtime& ort, std::string_view) {
  Code code = failure.status == ORT_NOT_IMPLEMENTED ? Code::operator_unsupported : Code::model_invalid;
  if (text::contains(failure.message, "CUDA failure")) code = Code::gpu_not_visible;
  return {{.code = code,
           .subject = model.name(),
           .summary = fmt::format("ONNX Runtime {} could not load {}", ort.version(), model.name()),
           .evidence = {failure.message}}};
}

std::vector<Finding> run_findings(const runtime::Failure& failure, std::span<const FedInput> inputs,
                                  std::string_view backend) {
  Finding finding{.code = Code::run_failed,
                  .subject = std::string(backend),
                  .summary = fmt::format("the run failed on {}", backend),
                  .evidence = {failure.message}};
  for (const FedInput& input : inputs)
    finding.evidence.push_back(fmt::format("input '{}' was {}", input.spec->name, input.given));
  return {finding};
}

}  // namespace ortkit::session
