#include <map>

#include "base/utf8.hpp"
#include "cli/command.hpp"
#include "cli/compilation.hpp"
#include "cli/session_arguments.hpp"
#include "compile/record.hpp"
#include "platform/filesystem.hpp"

namespace ortkit::cli {
namespace {

// A dimension is its size, its name, or null. A shape is null if the rank is unknown.
Json spec_json(const ValueSpec& spec) {
  Json entry = {{"name", spec.name}, {"type", to_string(spec)}};
  if (spec.kind != Kind::tensor) return entry;
  entry["dtype"] = to_string(spec.dtype);
  Json& shape = entry["shape"];
  if (!spec.dims) return entry;
  shape = Json::array();
  for (const Dim& dim : *spec.dims)
    shape.push_back(dim.size >= 0 ? Json(dim.size) : dim.name.empty() ? Json() : Json(dim.name));
  return entry;
}

void describe_ports(const std::string& role, const std::vector<ValueSpec>& specs, Report& report) {
  Json& list = report.fields[role + "s"] = Json::array();
  std::vector<std::vector<std::string>> rows{{role, "type"}};
  for (const ValueSpec& spec : specs) {
    list.push_back(spec_json(spec));
    rows.push_back(
        {spec.name, to_string(spec) + (spec.kind == Kind::tensor && !spec.dims ? " of unknown rank" : "")});
  }
  report.line("");
  report.table(rows);
}

void describe_metadata(const Metadata& metadata, Report& report) {
  report.fields["metadata"] = {{"producer", metadata.producer},
                               {"producer_version", metadata.producer_version},
                               {"graph_name", metadata.graph_name},
                               {"domain", metadata.domain},
                               {"description", metadata.description},
                               {"version", metadata.version},
                               {"ir_version", metadata.ir_version},
                               {"opsets", metadata.opsets},
                               {"custom", metadata.custom}};
  std::vector<std::string> opsets;
  for (const auto& [domain, version] : metadata.opsets)
    opsets.push_back(fmt::format("{} {}", domain, version));
  std::vector<std::vector<std::string>> rows{{"metadata"}};
  const auto add = [&](const std::string& key, std::string_view value) {
    if (!value.empty()) rows.push_back({key, text::shortened(value, 72)});
  };
  add("producer", text::trim(metadata.producer + " " + metadata.producer_version));
  add("description", metadata.description);
  add("IR version", std::to_string(metadata.ir_version));
  add("opsets", text::join(opsets));
  for (const auto& [key, value] : metadata.custom) {
    if (key != compile::record_key) add(key, value);
  }
  report.line("");
  report.table(rows);
}

void describe_nodes(const Placement& placement, Report& report) {
  Json& list = report.fields["nodes"] = Json::array();
  std::map<std::pair<std::string, std::string>, std::size_t> counts;
  for (const PlacedNode& node : placement.nodes) {
    list.push_back({{"name", node.name},
                    {"op", node.op},
                    {"backend", node.backend},
                    {"shape_arithmetic", node.shape_arithmetic}});
    ++counts[{node.backend + (node.shape_arithmetic ? " (shape arithmetic)" : ""), node.op}];
  }
  if (placement.counts.size() < 2) return;
  std::vector<std::vector<std::string>> rows{{"backend", "operator", "nodes"}};
  for (const auto& [where, count] : counts)
    rows.push_back({where.first, where.second, std::to_string(count)});
  report.line("");
  report.table(rows);
}

class Inspect : public Command {
 public:
  About about() const override {
    return {.name = "inspect",
            .summary = "Show a model's inputs, outputs and metadata, and where its nodes would run",
            .examples =
                "Examples:\n  ortkit inspect rec.onnx\n  ortkit inspect rec.onnx --backend cuda,cpu --json",
            .position = 20};
  }

  void declare(Arguments& arguments) override {
    arguments.required("model", "FILE", model_, "The ONNX model");
    session_.declare(arguments);
  }

  void run(const Common&, Report& report) override {
    const SessionOptions options = session_.options();
    // First, so that a stale model shows its record too. A pipe can be read only once.
    if (std::error_code ignored; fs::is_regular_file(model_, ignored)) {
      if (const auto compilation = read_compilation(model_)) {
        describe_compilation(*compilation, report);
        report.line("");
      }
    }
    const Session session = open_session(model_, options);
    describe_session(session, report);
    report.line("runtime {}", text::printable(text::utf8(session.runtime().path)));
    describe_ports("input", session.inputs(), report);
    describe_ports("output", session.outputs(), report);
    describe_metadata(session.metadata(), report);
    describe_nodes(session.placement(), report);
  }

 private:
  std::filesystem::path model_;
  SessionArguments session_;
};

const Registered<Inspect> inspect_command;

}  // namespace
}  // namespace ortkit::cli
