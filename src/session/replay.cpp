#include "session/replay.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <string_view>

#include "graph/walk.hpp"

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

// A graph would copy such an output from host memory that is long gone.
std::string shape_output_obstacle(const graph::Graph& graph, const graph::Dataflow& flow) {
  std::set<std::string_view> outputs;
  for (const graph::ValueInfo& output : graph.outputs) outputs.insert(output.spec.name);
  for (const graph::Node& node : graph.nodes) {
    for (const std::string& name : node.outputs) {
      if (outputs.contains(name) && flow.shape_arithmetic.contains(&node))
        return fmt::format("output '{}' is shape arithmetic, which the host does", name);
    }
  }
  return {};
}

bool has_gather_nd(const graph::Graph& graph) {
  bool found = false;
  graph::for_each_node(graph, [&](const graph::Node& node) { found = found || node.op == "GatherND"; });
  return found;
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
  // Its strides are on the stack there, so that not even the first replay finds them.
  if (mode == ReplayMode::by_id && !ort.has_api(lasting_graphs_api) && has_gather_nd(model.graph))
    return fmt::format("ONNX Runtime before 1.{} cannot replay GatherND", lasting_graphs_api);
  const std::string obstacle = port_obstacle(model.graph);
  return obstacle.empty() ? shape_output_obstacle(model.graph, flow) : obstacle;
}

// ONNX Runtime refuses only a graph with copy nodes, and there are none at a model's ends.
std::string host_obstacle(const runtime::Runtime& ort, const OrtSession* session, const Ports& ports,
                          const Placement& placement) {
  for (const PlacedNode& node : placement.nodes) {
    if (node.backend == "cpu" && !node.shape_arithmetic)
      return fmt::format("a {} node runs on the CPU", node.op);
  }
  const std::vector<const OrtMemoryInfo*> wanted = backends::wanted_memory(ort, session, false);
  for (std::size_t i = 0; i < ports.inputs.size(); ++i) {
    const ValueSpec& input = ports.inputs[i];
    if (i < wanted.size() && wanted[i] == nullptr)
      return fmt::format("input '{}' is read on the host", input.name);
    // What kernels read there, such as an axis or the pads, is a number or a list of them.
    if (wanted.empty() && (!input.dims || input.dims->size() < 2))
      return fmt::format("input '{}' may be read on the host, and this ONNX Runtime does not say",
                         input.name);
  }
  return {};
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
  if (entry->era != budget.era()) entry->id = entry->runs = 0;
  if (entry->id != 0) return Step::replay;
  if (entry->runs == runs_before_capture) return budget.remaining() ? Step::capture : Step::plain;
  ++entry->runs;
  return Step::plain;
}

}  // namespace ortkit::session
