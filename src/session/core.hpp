#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "session/engine.hpp"
#include "session/model_file.hpp"

namespace ortkit::session {

/// What a `Session` and its bindings share: a loaded model, and the record of how it came to be where it is.
class Core {
 public:
  /// `options` have been validated.
  Core(ModelFile model, SessionOptions options);

  const SessionOptions& options() const { return options_; }
  const Ports& ports() const { return ports_; }
  const Metadata& metadata() const { return metadata_; }

  /// It changes only when a run falls back.
  std::shared_ptr<const Engine> engine() const;
  /// The same, unless replay needs an engine for each binding.
  std::shared_ptr<const Engine> engine_for_binding() const;
  std::vector<Fallback> fallbacks() const;

  /// For a run that threw `error` on `failed`. If the options allow it, calls `again` with the next backend's
  /// engine, and keeps that engine only if it returns: an input that fails everywhere moves nothing.
  /// Otherwise it throws `error`.
  void fall_back(const Engine& failed, const Error& error,
                 const std::function<void(std::shared_ptr<const Engine>)>& again);

 private:
  SessionOptions options_;
  Metadata metadata_;
  Ports ports_;
  std::optional<ModelFile> model_;  // kept only if it may have to be loaded again

  mutable std::mutex state_mutex_;
  std::shared_ptr<const Engine> engine_;
  std::vector<Fallback> fallbacks_;
  std::mutex fall_back_mutex_;
};

}  // namespace ortkit::session
