#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "tools/bench/measure.hpp"

namespace ortkit::tools {

/// One kind of node on one backend, in an average run.
struct OperatorTime {
  std::string op{};  ///< After ONNX Runtime's optimisers, so it may be one that the file does not have.
  std::string backend{};
  double calls = 0;
  Seconds time{};  ///< An If or a Loop has only the time that its nodes do not.
};

/// Loads the model with the profiler on, and runs it on the samples in turn. The slowest comes first.
std::vector<OperatorTime> time_operators(const std::filesystem::path& model, SessionOptions options,
                                         std::span<const Values> samples, const Budget& budget);

}  // namespace ortkit::tools
