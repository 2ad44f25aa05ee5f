#include "session/replay.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "session/ports.hpp"
#include "tensor/shape.hpp"

namespace ortkit::session {
namespace {

// Capturing costs several runs and one of the few graphs, so a shape has to show first that it repeats.
constexpr int runs_before_capture = 2;
constexpr std::size_t most_remembered = 32;

// Unlike a thread's id, this is never given to a later thread.
std::uint64_t thread_number() {
  static std::atomic<std::uint64_t> threads = 0;
  thread_local const std::uint64_t number = ++threads;
  return number;
}

std::string port_obstacle(const graph::Graph& graph) {
  for (const auto* ports : {&graph.inputs, &graph.outputs}) {
    for (const graph::ValueInfo& port : *ports) {
      if (!is_numeric_tensor(port.spec) || port.spec.optional)
        return fmt::format("'{}' is not a numeric tensor", port.spec.name);
    }
  }
  return {};
}

}  // namespace

std::string replay_obstacle(const Backend& backend, const SessionOptions& options,
                            const runtime::Runtime& ort, const graph::Model& model,
                            const graph::Dataflow& flow) {
  using backends::ReplayMode;
  const ReplayMode mode = backends::Provider::of(backend).replay();
  if (mode == ReplayMode::none) return fmt::format("{} has no graph replay", backend.name());
  if (mode == ReplayMode::turned_off) return fmt::format("{}.graph_replay is off", backend.name());
  if (options.parallel_nodes > 1) return "parallel_nodes is above 1";
  if (mode == ReplayMode::by_id && !ort.has_api(18))
    return "ONNX Runtime before 1.18 cannot mix replays with plain runs";
  if (flow.random != nullptr) return graph::describe_node(*flow.random) + " would repeat its random numbers";
  if (flow.data_dependent != nullptr && flow.data_dependent->op != "EPContext") {
    return graph::describe_node(*flow.data_dependent) + " makes shapes or control flow depend on the data";
  }
  return port_obstacle(model.graph);
}

ReplayPlanner::Step ReplayPlanner::next(const Signature& signature, const GraphBudget& budget) {
  auto entry = std::ranges::find_if(entries_, [&](const Entry& known) {
    return known.thread == thread_number() && known.signature == signature;
  });
  if (entry == entries_.end()) {
    static_assert(most_remembered > GraphBudget::most);
    if (entries_.size() == most_remembered) entries_.erase(std::ranges::find(entries_, 0, &Entry::id));
    entry = entries_.insert(entries_.end(), {signature, thread_number()});
  }
  current_ = static_cast<std::size_t>(entry - entries_.begin());
  if (entry->id != 0) return Step::replay;
  if (entry->runs == runs_before_capture) return budget.remaining() ? Step::capture : Step::plain;
  ++entry->runs;
  return Step::plain;
}

}  // namespace ortkit::session
