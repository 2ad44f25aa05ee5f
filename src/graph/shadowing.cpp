#include "graph/shadowing.hpp"

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "graph/rewrite/editor.hpp"

namespace ortkit::graph {
namespace {

class Unshadower {
 public:
  explicit Unshadower(const Graph& main) : taken_(rewrite::names_in(main)) {}

  void visit(Graph& graph) {
    Scope scope;
    for (const ValueInfo& input : graph.inputs) scope[input.spec.name] = input.spec.name;
    for (const Tensor& tensor : graph.initializers) scope[tensor.name] = tensor.name;
    for (const SparseTensor& sparse : graph.sparse_initializers)
      scope[sparse.values.name] = sparse.values.name;
    for (const Node& node : graph.nodes) {
      for (const std::string& name : node.outputs) {
        if (!name.empty()) scope[name] = find(name) != nullptr ? fresh(name) : name;
      }
    }
    scopes_.push_back(std::move(scope));
    for (Node& node : graph.nodes) {
      for (std::string& name : node.inputs) rename(name);
      for (std::string& name : node.outputs) rename(name);
      for (Attribute& attribute : node.attributes) {
        for (Graph& subgraph : attribute.graphs) visit(subgraph);
      }
    }
    for (ValueInfo& value : graph.values) rename(value.spec.name);
    for (ValueInfo& output : graph.outputs) rename(output.spec.name);
    scopes_.pop_back();
  }

 private:
  /// What each value of one graph is called from now on.
  using Scope = std::unordered_map<std::string, std::string>;

  const std::string* find(const std::string& name) const {
    for (std::size_t depth = scopes_.size(); depth-- > 0;) {
      if (const auto found = scopes_[depth].find(name); found != scopes_[depth].end()) return &found->second;
    }
    return nullptr;
  }

  void rename(std::string& name) const {
    if (const std::string* now = find(name)) name = *now;
  }

  std::string fresh(const std::string& stem) {
    while (true) {
      std::string name = stem + '/' + std::to_string(serial_++);
      if (taken_.insert(name).second) return name;
    }
  }

  std::unordered_set<std::string> taken_;
  std::vector<Scope> scopes_;
  std::size_t serial_ = 0;
};

}  // namespace

void remove_shadowing(Model& model) { Unshadower(model.graph).visit(model.graph); }

}  // namespace ortkit::graph
