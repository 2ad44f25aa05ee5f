#pragma once

#include <string>

#include "graph/model.hpp"

namespace ortkit::graph {

/// A ModelProto. Numeric tensors are written as raw bytes, and external ones stay external.
std::string serialize(const Model& model);

}  // namespace ortkit::graph
