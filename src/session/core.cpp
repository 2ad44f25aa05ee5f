#include "session/core.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/finding.hpp"
#include "base/text.hpp"
#include "session/load.hpp"
#include "session/open.hpp"
#include "tensor/shape.hpp"

namespace ortkit::session {
namespace {

// ONNX Runtime ignores a name that it does not know.
void check_dimension_names(const ModelFile& model, const SessionOptions& options) {
  if (options.dimensions.empty()) return;
  std::vector<std::string> known;
  for (const graph::ValueInfo& input : model.onnx.graph.inputs) {
    for (const Dim& dim : input.spec.dims.value_or(std::vector<Dim>())) {
      if (!dim.name.empty() && std::ranges::count(known, dim.name) == 0) known.push_back(dim.name);
    }
  }
  for (const auto& [name, size] : options.dimensions) {
    if (std::ranges::count(known, name) > 0) continue;
    throw Error({.code = Code::option_invalid,
                 .subject = name,
                 .summary = fmt::format("no input of {} has a dimension named '{}'", model.name(), name),
                 .fix = text::suggest(name, known)});
  }
}

bool replays_per_binding(const Engine& engine) {
  const auto is_fixed = [](const ValueSpec& spec) { return tensor::fixed_shape(spec).has_value(); };
  return engine.replay_obstacle.empty() && engine.replay == backends::ReplayMode::none &&
         std::ranges::all_of(engine.ports.inputs, is_fixed) &&
         std::ranges::all_of(engine.ports.outputs, is_fixed);
}

ModelFile owning_its_bytes(ModelFile model) {
  if (model.owner) return model;
  const auto copy = std::make_shared<const std::vector<std::byte>>(model.bytes.begin(), model.bytes.end());
  return ModelFile::from_bytes(*copy, copy, model.folder);
}

}  // namespace

Core::Core(ModelFile model, SessionOptions options)
    : options_(std::move(options)), metadata_(model.metadata()) {
  check_dimension_names(model, options_);
  engine_ = open_engine(model, options_, options_.backends, fallbacks_);
  ports_ = engine_->ports;
  if (replays_per_binding(*engine_) || (options_.fall_back_after_run && engine_->backends.size() > 1)) {
    model_ = owning_its_bytes(std::move(model));
  }
}

std::shared_ptr<const Engine> Core::engine() const {
  const std::scoped_lock lock(state_mutex_);
  return engine_;
}

std::shared_ptr<const Engine> Core::engine_for_binding() const {
  std::shared_ptr<const Engine> shared = engine();
  return replays_per_binding(*shared) ? load_engine(*model_, options_, shared->backends, Use::one_binding)
                                      : shared;
}

std::vector<Fallback> Core::fallbacks() const {
  const std::scoped_lock lock(state_mutex_);
  return fallbacks_;
}

void Core::fall_back(const Engine& failed, const Error& error,
                     const std::function<void(std::shared_ptr<const Engine>)>& again) {
  const bool callers_doing = blame(error.code()) == Blame::caller || error.code() == Code::cancelled;
  if (!options_.fall_back_after_run || callers_doing || failed.backend == failed.backends.back().name())
    throw error;

  const std::scoped_lock one_at_a_time(fall_back_mutex_);
  std::shared_ptr<const Engine> next = engine();
  std::vector<Fallback> record = fallbacks();
  Error last = error;
  // Another thread may have moved the session on already.
  for (bool fresh = next->backend != failed.backend;; fresh = false) {
    try {
      if (!fresh) {
        const auto rest = std::ranges::find(next->backends, next->backend, &Backend::name) + 1;
        if (rest == next->backends.end()) break;
        record.push_back({next->backend, last.findings()});
        next = open_engine(*model_, options_, {rest, next->backends.end()}, record);
      }
    } catch (const Error&) {
      break;
    }
    try {
      again(next);
    } catch (const Error& failure) {
      if (failure.code() == Code::cancelled) throw;
      last = failure;
      continue;
    }
    const std::scoped_lock lock(state_mutex_);
    std::swap(engine_, next);
    fallbacks_ = std::move(record);
    return;
  }
  throw error;
}

}  // namespace ortkit::session
