#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "session/engine.hpp"
#include "session/model_file.hpp"

namespace ortkit::session {

/// One attempt on exactly these backends, like `load_engine`.
using Attempt = std::function<std::shared_ptr<const Engine>(std::span<const Backend>)>;

/// Loads a model on as many of `backends` as work, and adds each one that is passed over to `fallbacks`.
/// Throws `Error` if none is left, or if the fault is the model's or the caller's.
std::shared_ptr<const Engine> open_engine(const ModelFile& model, const SessionOptions& options,
                                          std::vector<Backend> backends, std::vector<Fallback>& fallbacks,
                                          const Attempt& attempt = {});

}  // namespace ortkit::session
