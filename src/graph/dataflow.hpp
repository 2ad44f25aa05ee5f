#pragma once

#include <string>
#include <unordered_set>

#include "graph/model.hpp"

namespace ortkit::graph {

/// What depends on the values of a model's inputs, and what only on their shapes.
struct Dataflow {
  /// The nodes whose inputs all derive from `Shape`, `Size` or constants, in subgraphs and functions too.
  std::unordered_set<const Node*> shape_arithmetic;

  /// The first node whose output may change shape while the inputs keep theirs. Unknown operators count.
  const Node* data_dependent = nullptr;

  /// The first node that draws random numbers.
  const Node* random = nullptr;
};

/// The result points into `model`.
Dataflow analyse(const Model& model);

/// "the NonZero node 'find'", for messages.
std::string describe_node(const Node& node);

}  // namespace ortkit::graph
