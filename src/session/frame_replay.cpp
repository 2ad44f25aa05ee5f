#include <fmt/format.h>

#include <algorithm>

#include "session/frame.hpp"

namespace ortkit::session {

using backends::ReplayMode;
using backends::Turn;

// Does a run that qualifies for a graph: plainly at first, then as a capture, and then as a replay.
bool Frame::try_graph(const std::stop_token& stop, bool waits) {
  if (engine_->replay == ReplayMode::none || !replay_ended_.empty()) return false;
  if (engine_->replay == ReplayMode::whole) {
    // The engine is this binding's own, its shapes are fixed, and its first run captures.
    const Turn turn(captured_whole_ ? Turn::Need::shared : Turn::Need::alone);
    replayed_ = captured_whole_;
    execute_on_device(0, replayed_ ? stop : std::stop_token(), waits || !replayed_);
    captured_whole_ = true;
    return true;
  }

  signature_.clear();
  for (const auto* slots : {&inputs_, &outputs_}) {
    for (const Slot& slot : *slots) {
      if (!(slots == &inputs_ ? slot.in_buffer : slot.direct) || !slot.buffer.on_device()) return false;
      signature_.push_back(reinterpret_cast<std::intptr_t>(slot.buffer.device_address()));
      signature_.push_back(std::ssize(slot.buffer.shape()));
      signature_.insert(signature_.end(), slot.buffer.shape().begin(), slot.buffer.shape().end());
    }
  }
  {
    const RunTurn turn(*engine_);
    const ReplayPlanner::Step step = graphs_.next(signature_, engine_->graphs);
    if (step != ReplayPlanner::Step::capture) {
      replayed_ = step == ReplayPlanner::Step::replay;
      execute_on_device(graphs_.id(), stop, waits);
      graphs_.ran(engine_->graphs);
      return true;
    }
  }
  return try_capture();
}

// Never waits for its turn: a plain run now, and a capture later, keeps other threads running.
bool Frame::try_capture() {
  const std::scoped_lock lock(engine_->run_mutex);
  const Turn turn(Turn::Need::alone_if_free);
  const int id = turn.alone() ? engine_->graphs.take() : 0;
  if (id == 0) return false;
  try {
    execute_on_device(id, {}, true);  // a capture that was stopped halfway would leave the stream capturing
  } catch (const runtime::Failure& failure) {
    replay_ended_ = "the capture failed: " + failure.message;
    engine_->graphs.forfeit();
    return false;
  }
  graphs_.captured(id);
  graphs_.ran(engine_->graphs);
  return true;
}

Replay Frame::replay() const {
  if (replayed_ && (computed_ || pending_)) return {.active = true};
  if (!engine_->replay_obstacle.empty()) return {.reason = engine_->replay_obstacle};
  if (!replay_ended_.empty()) return {.reason = replay_ended_};
  if (engine_->replay == ReplayMode::none)
    return {.reason = "tensorrt replays only a model whose shapes are all fixed"};
  if (!engine_->graphs.remaining())
    return {.reason = fmt::format("the session has used up its {} graphs", GraphBudget::most)};
  if (!engine_->ort.has_api(lasting_graphs_api)) {
    return {.reason = fmt::format("before ONNX Runtime 1.{}, shapes must repeat with no other run of the "
                                  "session between, and a state cannot be replayed",
                                  lasting_graphs_api)};
  }
  return {.reason =
              "these shapes have not been captured yet: they must repeat on one thread, at a moment when the "
              "GPU is free"};
}

}  // namespace ortkit::session
