#include "session/ranges.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "backends/profile.hpp"
#include "base/text.hpp"
#include "graph/edit.hpp"
#include "graph/walk.hpp"
#include "session/load.hpp"
#include "session/probe.hpp"
#include "tensor/shape.hpp"

namespace ortkit::session {
namespace {

// The lack of a profile matters only where the backend could run, unless there is no other to turn to.
[[noreturn]] void refuse_without_profile(const Backend& backend, std::vector<Finding> findings, bool is_alone,
                                         const SessionOptions& options) {
  try {
    probe_backend(backend, options);
  } catch (const BackendFault& fault) {
    if (!is_alone) throw;
    findings.insert(findings.end(), fault.findings().begin(), fault.findings().end());
  }
  throw BackendFault(backend, std::move(findings));
}

}  // namespace

std::vector<ValueSpec> sized_inputs(const ModelFile& model, const SessionOptions& options) {
  std::vector<ValueSpec> inputs = graph::required_inputs(model.onnx);
  for (ValueSpec& input : inputs) graph::fix_dimensions(input, options.dimensions);
  return inputs;
}

void check_profile_fits(const ShapeProfile& profile, const ModelFile& model, const SessionOptions& options) {
  std::vector<std::string> inner;
  graph::for_each_node(model.onnx.graph, [&](const graph::Node& node) {
    for (const std::string& output : node.outputs) {
      if (profile.inputs.contains(output)) inner.push_back(output);
    }
  });
  backends::check_profile(profile, sized_inputs(model, options),
                          model.path.empty() ? "MODEL" : text::utf8(model.path), inner);
}

void settle_profile(std::vector<Backend>& backends, const ModelFile& model, const SessionOptions& options) {
  for (Backend& backend : backends) {
    const ShapeProfile* given = backends::Provider::of(backend).profile();
    if (given == nullptr) continue;
    try {
      check_profile_fits(*given, model, options);
    } catch (const Error& error) {
      if (!given->inputs.empty()) throw;
      refuse_without_profile(backend, error.findings(), options.backends.size() == 1, options);
    }
    // ONNX Runtime would take the range of a fixed input that holds a shape for the range of its values.
    ShapeProfile needed = *given;
    for (const ValueSpec& input : sized_inputs(model, options)) {
      if (!backends::needs_range(input)) needed.inputs.erase(input.name);
    }
    backend.set("profile", backends::format_profile(needed));
  }
}

ShapeProfile profile_among(std::span<const Backend> backends) {
  for (const Backend& backend : backends) {
    if (const ShapeProfile* profile = backends::Provider::of(backend).profile()) return *profile;
  }
  return {};
}

Finding outside_range(const std::string& input, const Shape& shape, const ShapeProfile& profile,
                      std::string_view model, bool is_compiled) {
  const ShapeRange& range = profile.inputs.at(input);
  const std::string word = text::shell_word(model);
  std::string widen = fmt::format("widen the profile: ortkit profile {} -o PROFILE --from PROFILE", word);
  for (const auto& [name, other] : profile.inputs) {
    widen +=
        " --shape " + text::shell_word(name + "=" + tensor::format_dims(name == input ? shape : other.opt));
  }
  Finding finding{.code = Code::shape_profile,
                  .subject = input,
                  .summary = fmt::format("input '{}' is {}, but TensorRT's engine was built for {} to {}",
                                         input, shape, range.min, range.max),
                  .fix = {std::move(widen)}};
  if (is_compiled) finding.fix.push_back(fmt::format("then compile {} again with it", word));
  return finding;
}

}  // namespace ortkit::session
