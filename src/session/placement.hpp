#pragma once

#include <optional>
#include <span>
#include <string>

#include "graph/dataflow.hpp"
#include "ortkit/error.hpp"
#include "ortkit/info.hpp"
#include "ortkit/options.hpp"

namespace ortkit::session {

/// Reads where the nodes went from the lines that ONNX Runtime logged. Throws `cpu-fallback` if it cannot.
Placement read_placement(std::span<const std::string> lines, std::span<const Backend> backends,
                         const graph::Model& model, const graph::Dataflow& flow);

/// Throws `cpu-fallback` if a node is on a backend that is not listed.
void enforce_placement(const Placement& placement, std::span<const Backend> backends, bool strict);

/// The log knows a node only by operator and name. Where that would not tell shape arithmetic from real
/// work, this gives a copy of the model with the nameless nodes named.
std::optional<graph::Model> with_telling_names(const graph::Model& model, const graph::Dataflow& flow);

}  // namespace ortkit::session
