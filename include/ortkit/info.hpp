#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "ortkit/spec.hpp"

namespace ortkit {

/// The ONNX Runtime library that a session uses.
struct RuntimeInfo {
  std::filesystem::path path{};
  std::string version{};
};

/// What a model file says about itself.
struct Metadata {
  std::string producer{};
  std::string producer_version{};
  std::string graph_name{};
  std::string domain{};
  std::string description{};
  std::int64_t version = 0;
  std::int64_t ir_version = 0;
  std::map<std::string, std::int64_t> opsets{};  ///< By domain. The standard one is "ai.onnx".
  std::map<std::string, std::string> custom{};
  std::string graph_description{};
};

/// What a session was loaded from.
enum class Origin {
  source,           ///< An ordinary model, as it is.
  compiled,         ///< A compiled model, which was checked to fit this machine.
  foreign_context,  ///< Another tool's EPContext model. Whether it fits this machine was not checked.
  cache_hit,        ///< The cache's compiled form of an ordinary model.
  cache_miss,       ///< The same, but it had to be compiled first.
};

/// What a session holds on one device, in bytes. Its bindings' buffers are not counted.
struct MemoryUse {
  Device device{};
  std::size_t held = 0;    ///< Taken from the system.
  std::size_t in_use = 0;  ///< Of that, by weights and by outputs that are still alive.
  std::size_t peak = 0;    ///< The most that was ever in use.
};

struct PlacedNode {
  std::string name{};
  std::string op{};
  std::string backend{};
  /// On the CPU beside another backend, computing only from shapes and constants.
  bool shape_arithmetic = false;
};

/// Where a session's nodes run, those inside If and Loop included. Copies between devices are left out.
struct Placement {
  /// The number of nodes on each backend, after optimisation.
  std::map<std::string, std::size_t> counts{};

  /// The nodes after optimisation. When one backend holds them all, ONNX Runtime does not name them, and
  /// these are the model file's nodes instead.
  std::vector<PlacedNode> nodes{};
};

}  // namespace ortkit
