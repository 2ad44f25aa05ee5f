#include "graph/read.hpp"

#include <cstring>
#include <string>
#include <utility>

#include "base/text.hpp"
#include "graph/schema.hpp"

namespace ortkit::graph {
namespace {

std::string read_domain(const wire::Reader& in) {
  std::string domain = in.string();
  return domain == "ai.onnx" ? std::string() : domain;
}

Opset read_opset(wire::Reader in) {
  Opset opset;
  while (in.next()) {
    if (in.number() == 1) opset.domain = read_domain(in);
    if (in.number() == 2) opset.version = in.integer();
  }
  return opset;
}

ValueInfo read_value_info(wire::Reader in) {
  ValueInfo info{.spec = {.kind = Kind::none}};
  std::string name;
  while (in.next()) {
    if (in.number() == 1) {
      name = in.string();
    } else if (in.number() == 2) {
      info.spec = schema::read_type(in.message("type"));
      info.type = in.string();
    } else {
      in.keep(info.rest);
    }
  }
  info.spec.name = std::move(name);
  return info;
}

void append_reals(std::span<const std::byte> bytes, std::vector<float>& reals) {
  if (bytes.empty()) return;
  const std::size_t before = reals.size();
  reals.resize(before + bytes.size() / sizeof(float));
  std::memcpy(&reals[before], bytes.data(), bytes.size());
}

// Some writers leave out a value that is zero or empty.
void supply_default(Attribute& attribute) {
  if (!attribute.reference.empty()) return;
  if (attribute.type == Attribute::Type::real) attribute.reals.resize(1);
  if (attribute.type == Attribute::Type::integer) attribute.integers.resize(1);
  if (attribute.type == Attribute::Type::string) attribute.strings.resize(1);
}

// The messages that can hold tensors, which share the owner of the bytes.
class ModelParser {
 public:
  explicit ModelParser(std::shared_ptr<const void> owner) : owner_(std::move(owner)) {}

  Model model(wire::Reader in) const {
    namespace field = schema::model;
    Model model;
    bool has_graph = false;
    while (in.next()) {
      switch (in.number()) {
        case field::ir_version:
          model.ir_version = in.integer();
          break;
        case field::producer:
          model.producer = in.string();
          break;
        case field::producer_version:
          model.producer_version = in.string();
          break;
        case field::domain:
          model.domain = in.string();
          break;
        case field::version:
          model.version = in.integer();
          break;
        case field::description:
          model.description = in.string();
          break;
        case field::opset:
          model.opsets.push_back(read_opset(in.message("opset")));
          break;
        case field::metadata:
          model.metadata.push_back(schema::read_pair(in.message("metadata")));
          break;
        case field::function:
          model.functions.push_back(function(in.message("function")));
          break;
        case field::graph:
          merge_graph(in.message("graph"), model.graph);
          has_graph = true;
          break;
        default:
          in.keep(model.rest);
      }
    }
    if (!has_graph) in.fail(in.number() == 0 ? "it is empty" : "it has no graph");
    return model;
  }

 private:
  Tensor tensor(const wire::Reader& in) const { return schema::read_tensor(in.message("tensor"), owner_); }

  SparseTensor sparse_tensor(wire::Reader in) const {
    SparseTensor sparse;
    while (in.next()) {
      switch (in.number()) {
        case 1:
          sparse.values = tensor(in);
          break;
        case 2:
          sparse.indices = tensor(in);
          break;
        default:
          in.keep(sparse.rest);
      }
    }
    return sparse;
  }

  Attribute attribute(wire::Reader in) const {
    namespace field = schema::attribute;
    Attribute result;
    auto implied = Attribute::Type::undefined;  // the oldest files state no type
    while (in.next()) {
      if (in.number() >= field::real && in.number() <= field::graphs) {
        implied = static_cast<Attribute::Type>(in.number() - 1);
      }
      switch (in.number()) {
        case field::name:
          result.name = in.string();
          break;
        case field::type:
          result.type = static_cast<Attribute::Type>(in.integer());
          break;
        case field::reference:
          result.reference = in.string();
          break;
        case field::real:
        case field::reals:
          append_reals(in.fixed(sizeof(float)), result.reals);
          break;
        case field::integer:
        case field::integers:
          in.integers([&](std::int64_t value) { result.integers.push_back(value); });
          break;
        case field::string:
        case field::strings:
          result.strings.push_back(in.string());
          break;
        case field::tensor:
        case field::tensors:
          result.tensors.push_back(tensor(in));
          break;
        case field::graph:
        case field::graphs:
          merge_graph(in.message("graph"), result.graphs.emplace_back());
          break;
        case field::sparse_tensor:
        case field::sparse_tensors:
          result.sparse_tensors.push_back(sparse_tensor(in.message("sparse tensor")));
          break;
        default:
          in.keep(result.rest);
      }
    }
    if (result.type == Attribute::Type::undefined) result.type = implied;
    supply_default(result);
    return result;
  }

  Node node(wire::Reader in) const {
    namespace field = schema::node;
    Node node;
    while (in.next()) {
      switch (in.number()) {
        case field::input:
          node.inputs.push_back(in.string());
          break;
        case field::output:
          node.outputs.push_back(in.string());
          break;
        case field::name:
          node.name = in.string();
          break;
        case field::op:
          node.op = in.string();
          break;
        case field::domain:
          node.domain = read_domain(in);
          break;
        case field::attribute:
          node.attributes.push_back(attribute(in.message("attribute")));
          break;
        default:
          in.keep(node.rest);
      }
    }
    return node;
  }

  void merge_graph(wire::Reader in, Graph& graph) const {
    namespace field = schema::graph;
    while (in.next()) {
      switch (in.number()) {
        case field::node:
          graph.nodes.push_back(node(in.message("node")));
          break;
        case field::name:
          graph.name = in.string();
          break;
        case field::initializer:
          graph.initializers.push_back(tensor(in));
          break;
        case field::input:
          graph.inputs.push_back(read_value_info(in.message("input")));
          break;
        case field::output:
          graph.outputs.push_back(read_value_info(in.message("output")));
          break;
        case field::value:
          graph.values.push_back(read_value_info(in.message("value")));
          break;
        case field::sparse_initializer:
          graph.sparse_initializers.push_back(sparse_tensor(in.message("sparse tensor")));
          break;
        default:
          in.keep(graph.rest);
      }
    }
  }

  Function function(wire::Reader in) const {
    namespace field = schema::function;
    Function function;
    while (in.next()) {
      switch (in.number()) {
        case field::name:
          function.name = in.string();
          break;
        case field::domain:
          function.domain = read_domain(in);
          break;
        case field::input:
          function.inputs.push_back(in.string());
          break;
        case field::output:
          function.outputs.push_back(in.string());
          break;
        case field::node:
          function.nodes.push_back(node(in.message("node")));
          break;
        case field::opset:
          function.opsets.push_back(read_opset(in.message("opset")));
          break;
        case field::default_value:
          function.defaults.push_back(attribute(in.message("attribute")));
          break;
        default:
          in.keep(function.rest);
      }
    }
    return function;
  }

  std::shared_ptr<const void> owner_;
};

}  // namespace

Model parse(std::span<const std::byte> bytes, std::shared_ptr<const void> owner) {
  return ModelParser(std::move(owner)).model(wire::Reader(bytes, "model"));
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): takes its owner as `parse` does.
Tensor parse_tensor(std::span<const std::byte> bytes, std::shared_ptr<const void> owner) {
  const wire::Reader in(bytes, "tensor");
  Tensor tensor = schema::read_tensor(in, owner);
  if (tensor.dtype == DType::undefined) in.fail("it has no element type");
  return tensor;
}

}  // namespace ortkit::graph
