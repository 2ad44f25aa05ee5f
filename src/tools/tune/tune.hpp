#pragma once

#include <filesystem>

#include "ortkit/compile.hpp"
#include "tools/bench/measure.hpp"
#include "tools/tune/search.hpp"

namespace ortkit::tools {

struct TuneOptions {
  Seconds budget{60};       ///< No round starts after this.
  bool throughput = false;  ///< For a pool with a caller on every core, and not for one run at a time.
  bool half_precision = false;
};

/// Compiles the model for each candidate below `work`, and times it on `options.samples` with
/// `options.command`, each round in a process of its own.
Tuning tune(const std::filesystem::path& model, const CompileOptions& options, const TuneOptions& goal,
            const std::filesystem::path& work);

/// Adds the settings to a compiled model, which is whole at every moment.
void store_tuning(const std::filesystem::path& compiled, const compile::Settings& settings);

}  // namespace ortkit::tools
