#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "backends/provider.hpp"
#include "graph/dataflow.hpp"
#include "ortkit/info.hpp"
#include "session/ports.hpp"

/// Decides which runs are captured as CUDA graphs, and which replay one.
namespace ortkit::session {

/// Before this version, CUDA's kernels may give back host memory that their graph reads again at each replay.
/// The next run that executes any node overwrites it.
inline constexpr int lasting_graphs_api = 31;

/// Why a model cannot be replayed with these options. Empty if it can.
std::string replay_obstacle(const Backend& backend, const SessionOptions& options,
                            const runtime::Runtime& ort, const graph::Model& model,
                            const graph::Dataflow& flow);

/// The same, for what shows only once it is loaded: a graph repeats nothing that the host does.
std::string host_obstacle(const runtime::Runtime& ort, const OrtSession* session, const Ports& ports,
                          const Placement& placement);

/// The graphs of one ONNX Runtime session. It never frees one, so only a few are ever captured.
class GraphBudget {
 public:
  static constexpr int most = 8;

  /// A new graph's id, from 1 up, or 0 when they are spent.
  int take() { return remaining() ? ++taken_ : 0; }
  bool remaining() const { return taken_ < most; }
  bool any_taken() const { return taken_ > 0; }
  /// After a capture failed, no other is tried.
  void forfeit() { taken_ = most; }

  /// A graph is good only while the era lasts. Both need the engine's lock.
  std::uint64_t era() const { return era_; }
  void spoil() { ++era_; }

 private:
  std::atomic<int> taken_ = 0;
  std::uint64_t era_ = 0;
};

/// One binding's graphs. A graph holds the addresses that it was captured with, and ONNX Runtime keeps it
/// with the capturing thread, so it serves one thread, one set of shapes and one set of buffers.
class ReplayPlanner {
 public:
  enum class Step { plain, capture, replay };

  /// Whatever a graph depends on, but for the thread: shapes and addresses.
  using Signature = std::vector<std::int64_t>;

  /// What the next run should do. For `capture`, take a turn alone and call `captured`; a plain run is as
  /// good.
  Step next(const Signature& signature, const GraphBudget& budget);
  void captured(int id) { entries_[current_].id = id; }
  /// After any step, under the lock that it ran with: what it spoiled is others' graphs.
  void ran(const GraphBudget& budget) { entries_[current_].era = budget.era(); }
  /// The graph for `replay`, or else 0.
  int id() const { return entries_[current_].id; }

 private:
  struct Entry {
    Signature signature;
    std::uint64_t thread = 0;
    int runs = 0;
    int id = 0;
    std::uint64_t era = 0;
  };

  std::vector<Entry> entries_;
  std::size_t current_ = 0;
};

}  // namespace ortkit::session
