#include "tools/verify/search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "tensor/by_name.hpp"
#include "tensor/dtype.hpp"
#include "tools/verify/reference.hpp"

namespace ortkit::tools {
namespace {

// Every value that is looked at stays in memory for a whole run, so a large model is searched in parts.
// Each part loads all of the model, so their number is bounded too.
constexpr std::size_t least_nodes_per_run = 256;
constexpr std::size_t most_runs = 16;

// The error that rounding alone may leave in a sum whose terms cancel, which no relative tolerance covers. It
// scales with the tensor's largest element.
double rounding_noise(const Value& actual, const Value& reference) {
  if (actual.kind() != Kind::tensor || reference.kind() != Kind::tensor ||
      !tensor::is_floating(reference.dtype()))
    return 0;
  const DType dtype = reference.dtype();
  const std::span<const std::byte> bytes = reference.bytes();
  double largest = 0;
  for (std::size_t i = 0, count = reference.size(); i < count; ++i) {
    const double magnitude = std::abs(tensor::element_as_double(dtype, bytes, i));
    if (std::isfinite(magnitude)) largest = std::max(largest, magnitude);
  }
  const auto either_is = [&](DType type) { return actual.dtype() == type || dtype == type; };
  if (either_is(DType::bfloat16)) return largest * 3e-2;
  if (either_is(DType::float16)) return largest * 4e-3;
  return largest * (either_is(DType::float32) ? 1e-5 : 1e-13);
}

class Searcher {
 public:
  Searcher(const TracedModel& model, const TracedModel& reference, std::span<const std::string> outputs,
           const tensor::Tolerance& tolerance)
      : model_(model),
        reference_(reference),
        outputs_(outputs.begin(), outputs.end()),
        tolerance_(tolerance) {}

  // Returns whether the search is over.
  bool look_at(std::span<const std::size_t> nodes, const Values& inputs) {
    std::vector<std::string> names;
    for (const std::size_t index : nodes) {
      const std::vector<std::string> shared = shared_outputs(index);
      names.insert(names.end(), shared.begin(), shared.end());
    }
    const Values ours = names.empty() ? Values() : model_.run(inputs, names);
    const Values theirs = names.empty() ? Values() : reference_.run(inputs, names);
    const tensor::ByName actual(ours);
    const tensor::ByName expected(theirs);
    for (const std::size_t index : nodes) {
      const std::vector<std::string> shared = shared_outputs(index);
      ++(shared.empty() ? result_.unmatched : result_.compared);
      for (const std::string& name : shared) {
        if (diverges(index, name, actual[name], expected[name])) return true;
      }
    }
    return false;
  }

  Search result() {
    result_.vanished = !result_.diverging && outputs_agreeing_ == outputs_.size();
    return result_;
  }

 private:
  std::vector<std::string> shared_outputs(std::size_t index) const {
    std::vector<std::string> names = model_.node(index).outputs;
    std::erase_if(names, [&](const std::string& name) { return !reference_.computes(name); });
    return names;
  }

  bool diverges(std::size_t index, const std::string& name, const Value& actual, const Value& expected) {
    tensor::Tolerance tolerance = tolerance_;
    tensor::Comparison comparison = compare_by_value(actual, expected, tolerance);
    if (comparison.agrees()) {
      outputs_agreeing_ += outputs_.count(name);
    } else {
      tolerance.atol = std::max(tolerance.atol, rounding_noise(actual, expected));
      comparison = compare_by_value(actual, expected, tolerance);
    }
    if (!comparison.agrees()) {
      result_.diverging = describe(index, name, comparison, tolerance);
    } else if (comparison.largest_absolute && !result_.differing) {
      result_.differing = describe(index, name, comparison, tolerance);
    }
    return !comparison.agrees();
  }

  Divergence describe(std::size_t index, const std::string& output, const tensor::Comparison& comparison,
                      const tensor::Tolerance& tolerance) const {
    const graph::Node& node = model_.node(index);
    Divergence divergence{index, node.name, node.op, output, comparison, tolerance};
    for (const std::string& input : node.inputs) {
      const std::optional<Value> ours = model_.weight(input);
      const std::optional<Value> theirs = reference_.weight(input);
      if (ours && theirs && !tensor::compare(*ours, *theirs, {0, 0}).agrees())
        divergence.changed_weights.push_back(input);
    }
    return divergence;
  }

  const TracedModel& model_;
  const TracedModel& reference_;
  std::set<std::string_view> outputs_;
  tensor::Tolerance tolerance_;
  std::size_t outputs_agreeing_ = 0;
  Search result_;
};

}  // namespace

Search find_divergence(const TracedModel& model, const TracedModel& reference, const Values& inputs,
                       std::span<const std::string> outputs, const tensor::Tolerance& tolerance,
                       const std::function<void(std::size_t, std::size_t)>& progress) {
  std::vector<std::size_t> nodes = model.ancestry(outputs);
  // A Constant is a weight by another name, so the node that reads it is the one to report.
  const std::set<std::string_view> suspects(outputs.begin(), outputs.end());
  std::erase_if(nodes, [&](std::size_t index) {
    const graph::Node& node = model.node(index);
    return node.op == "Constant" && !suspects.contains(node.outputs.front());
  });
  Searcher searcher(model, reference, outputs, tolerance);
  const std::size_t nodes_per_run = std::max(least_nodes_per_run, nodes.size() / most_runs + 1);
  for (std::size_t done = 0; done < nodes.size(); done += nodes_per_run) {
    if (progress) progress(done, nodes.size());
    if (searcher.look_at(std::span(nodes).subspan(done, std::min(nodes_per_run, nodes.size() - done)),
                         inputs))
      break;
  }
  return searcher.result();
}

std::string to_string(const Divergence& divergence) {
  if (divergence.name.empty())
    return fmt::format("node {} ({}, which computes '{}')", divergence.index, divergence.op,
                       divergence.output);
  return fmt::format("'{}' ({}, node {})", divergence.name, divergence.op, divergence.index);
}

Finding divergence_finding(const Divergence& divergence) {
  Finding finding = tensor::mismatch_finding(divergence.output, divergence.comparison, divergence.tolerance);
  finding.evidence.insert(finding.evidence.begin(), "its " + finding.summary);
  for (const std::string& weight : divergence.changed_weights) {
    finding.evidence.push_back(fmt::format("its weight '{}' is not the same as the reference's", weight));
  }
  finding.subject = divergence.name.empty() ? divergence.output : divergence.name;
  finding.summary = fmt::format("the first node to diverge is {}", to_string(divergence));
  return finding;
}

}  // namespace ortkit::tools
