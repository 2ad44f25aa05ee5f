#include "compile/reference.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <limits>
#include <mutex>
#include <set>
#include <thread>

#include "base/text.hpp"
#include "graph/walk.hpp"
#include "session/load.hpp"
#include "session/plain_run.hpp"
#include "session/ranges.hpp"
#include "tensor/by_name.hpp"
#include "tensor/compare.hpp"
#include "tensor/dtype.hpp"
#include "tensor/generate.hpp"

namespace ortkit::compile {
namespace {

// How far an output may move, as a fraction of its largest magnitude, in each kind of arithmetic.
constexpr double float32_error = 1e-4;
constexpr double tf32_error = 1e-2;
constexpr double float16_error = 3e-2;
constexpr double int8_error = 1e-1;

double coarseness_of(DType dtype) {
  if (!tensor::is_floating(dtype) || tensor::bit_width(dtype) >= 32) return float32_error;
  return dtype == DType::float16 ? float16_error : int8_error;
}

double coarseness_of(const graph::Model& model) {
  double error = float32_error;
  for (const graph::ValueInfo& input : model.graph.inputs)
    error = std::max(error, coarseness_of(input.spec.dtype));
  graph::for_each_tensor(
      model, [&](const graph::Tensor& tensor) { error = std::max(error, coarseness_of(tensor.dtype)); });
  graph::for_each_node(model.graph, [&](const graph::Node& node) {
    if (node.op.ends_with("QuantizeLinear") || node.op == "DequantizeLinear" ||
        node.op.starts_with("QLinear"))
      error = int8_error;
    const graph::Attribute* to = node.op == "Cast" ? graph::find_attribute(node, "to") : nullptr;
    if (to != nullptr && !to->integers.empty())
      error = std::max(error, coarseness_of(static_cast<DType>(to->integers.front())));
  });
  return error;
}

double coarseness_of(const Backend& backend) {
  RawOptions options = backend.options();
  const auto is_on = [&](const char* key) {
    return options[key] == "true" || options[key] == "True" || options[key] == "1";
  };
  if (is_on("raw.trt_int8_enable") || is_on("raw.trt_bf16_enable")) return int8_error;
  if (is_on("fp16") || is_on("raw.trt_fp16_enable")) return float16_error;
  if (options.contains("precision")) return options["precision"] == "float32" ? float32_error : float16_error;
  if (backend.name() == "coreml" || backend.name() == "custom")
    return float16_error;  // they choose for themselves
  return is_on("tf32") ? tf32_error : float32_error;
}

// The largest finite magnitude among its floats.
double scale_of(const Value& value) {
  double scale = 0;
  if (value.kind() == Kind::map) return scale_of(value.values());
  if (value.kind() == Kind::sequence) {
    for (const Value& item : value.items()) scale = std::max(scale, scale_of(item));
  } else if (value.kind() == Kind::tensor && tensor::is_floating(value.dtype())) {
    const std::span<const std::byte> bytes = value.bytes();
    const DType dtype = value.dtype();
    for (std::size_t i = 0, size = value.size(); i < size; ++i) {
      const double magnitude = std::fabs(tensor::element_as_double(dtype, bytes, i));
      if (std::isfinite(magnitude)) scale = std::max(scale, magnitude);
    }
  }
  return scale;
}

// Generated integers are 0, and before 1.26 an integer division by zero kills the process.
bool may_divide_by_zero(const graph::Model& model, const Values& sample, const runtime::Runtime& ort) {
  const auto is_zeros = [](const NamedValue& input) {
    const Value& value = input.value;
    return value.kind() == Kind::tensor && tensor::is_numeric(value.dtype()) &&
           !tensor::is_floating(value.dtype()) &&
           std::ranges::all_of(value.bytes(), [](std::byte byte) { return byte == std::byte{0}; });
  };
  if (ort.has_api(26) || std::ranges::none_of(sample, is_zeros)) return false;
  std::set<std::string_view> constants;
  for (const graph::Tensor& initializer : model.graph.initializers) constants.insert(initializer.name);
  for (const graph::Node& node : model.graph.nodes) {
    if (node.op == "Constant") constants.insert(node.outputs.begin(), node.outputs.end());
  }
  bool divides = false;
  graph::for_each_node(model.graph, [&](const graph::Node& node) {
    if ((node.op != "Div" && node.op != "Mod") || node.inputs.size() != 2) return;
    divides = divides || !constants.contains(node.inputs[1]);
  });
  return divides;
}

// Gives `size` to a free last dimension, and to an image's free sides. Other free ones get 1.
std::map<std::string, Shape> shapes_with(const std::vector<ValueSpec>& inputs, std::int64_t size) {
  std::map<std::string, Shape> shapes;
  for (const ValueSpec& input : inputs) {
    if (input.kind != Kind::tensor || !input.dims) continue;
    Shape& shape = shapes[input.name];
    const std::size_t rank = input.dims->size();
    for (const Dim& dim : *input.dims) {
      const bool is_extent = shape.size() + 1 == rank || (rank >= 4 && !shape.empty());
      shape.push_back(dim.size >= 0 ? dim.size : is_extent ? size : 1);
    }
  }
  return shapes;
}

// Generated inputs may keep a Loop going for ever.
std::chrono::seconds patience_with(const graph::Model& model) {
  bool loops = false;
  const auto look = [&](const graph::Node& node) { loops = loops || node.op == "Loop"; };
  graph::for_each_node(model.graph, look);
  for (const graph::Function& function : model.functions) graph::for_each_node(function, look);
  return std::chrono::seconds(loops ? 3 : 60);
}

Values run_with_patience(const session::Engine& engine, const Values& inputs, std::chrono::seconds patience) {
  std::stop_source limit;
  const std::jthread timer([&](const std::stop_token& finished) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    if (!std::condition_variable_any().wait_for(lock, finished, patience,
                                                [&] { return finished.stop_requested(); }))
      limit.request_stop();
  });
  return session::run_owned(engine, inputs, {.stop = limit.get_token()});
}

}  // namespace

Reference::Reference(const session::ModelFile& source, const std::vector<ValueSpec>& inputs,
                     const ShapeProfile& profile, const CompileOptions& options, const runtime::Runtime& ort)
    : options_(options), coarseness_(coarseness_of(source.onnx)), patience_(patience_with(source.onnx)) {
  std::map<std::string, Shape> shapes;
  for (const auto& [name, range] : profile.inputs) shapes[name] = range.opt;
  try {
    make_samples(inputs, shapes);
  } catch (const Error& error) {
    if (!options.samples.empty()) throw;
    obstacle_ = "no inputs could be generated: " + error.findings().front().summary;
    return;
  }
  for (const Values& sample : samples_) {
    session::check_in_range(profile, inputs, session::shapes_of(sample, inputs), text::utf8(source.path),
                            false);
  }
  if (may_divide_by_zero(source.onnx, samples_.front(), ort)) {
    obstacle_ = fmt::format("the inputs might divide an integer by zero, which crashes ONNX Runtime {}",
                            ort.version());
    return;
  }
  try {
    const SessionOptions plain{.threads = options.session.threads,
                               .optimization = Optimization::none,
                               .runtime = ort.path(),
                               .operator_libraries = options.session.operator_libraries};
    find_outputs(*session::load_engine(source, plain, plain.backends), inputs, generated_ && shapes.empty());
  } catch (const Error& error) {
    obstacle_ =
        error.code() == Code::cancelled
            ? fmt::format("the source ran for over {} s on generated inputs", patience_.count())
            : fmt::format("the source does not run unoptimised on the CPU{}: {}",
                          generated_ ? " with generated inputs" : "", error.findings().front().summary);
    outputs_.clear();
  }
}

void Reference::make_samples(const std::vector<ValueSpec>& inputs,
                             const std::map<std::string, Shape>& shapes) {
  samples_.clear();
  std::set<std::string_view> names;
  for (const ValueSpec& input : inputs) names.insert(input.name);
  for (const Values& given : options_.samples.empty() ? std::vector<Values>(1) : options_.samples) {
    tensor::Recipe recipe{.given = given, .unsized = tensor::Unsized::assume, .seed = samples_.size()};
    for (const auto& [name, value] : given) {
      if (!names.contains(name)) session::index_of(inputs, name, "input");  // which throws
    }
    const tensor::ByName values(given);
    for (const ValueSpec& input : inputs) {
      if (const Value* value = values.find(input.name)) {
        session::check_value(input, *value);
        continue;
      }
      generated_ = true;
      if (shapes.contains(input.name)) recipe.shapes[input.name] = shapes.at(input.name);
    }
    samples_.push_back(tensor::generate(inputs, recipe).values);
  }
}

// A model often takes fewer sizes than it declares: a text recogniser wants one height, say.
void Reference::find_outputs(const session::Engine& source, const std::vector<ValueSpec>& inputs,
                             bool may_resize) {
  try {
    run_source(source);
  } catch (const Error& first) {
    if (!may_resize || first.code() == Code::cancelled) throw;
    for (const std::int64_t size : {48, 32, 256}) {
      try {
        make_samples(inputs, shapes_with(inputs, size));
        return run_source(source);
      } catch (const Error& error) {
        if (error.code() == Code::cancelled) throw;
      }
    }
    throw;
  }
}

void Reference::run_source(const session::Engine& source) {
  const auto run = [&](Values inputs) {
    for (const auto& [name, value] : options_.constants) inputs.add(name, value);
    return generated_ ? run_with_patience(source, inputs, patience_) : session::run_owned(source, inputs, {});
  };
  outputs_.clear();
  for (const Values& sample : samples_) outputs_.push_back(run(sample));
  // Threads may sum in another order each time, so only a real difference counts.
  const tensor::ByName earlier(outputs_.front());
  for (const auto& [name, value] : run(samples_.front())) {
    const Value& first = earlier[name];
    if (tensor::compare(value, first, {.rtol = 1e-5, .atol = 1e-6 * scale_of(first)}).agrees()) continue;
    obstacle_ = fmt::format("two runs of the source differ in output '{}'", name);
  }
}

void Reference::judge(const session::Engine& result, Compilation& record) const {
  double coarseness = coarseness_;
  for (const Backend& backend : result.backends) coarseness = std::max(coarseness, coarseness_of(backend));
  record.largest_error = 0;
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    const Values outputs = session::run_owned(result, samples_[i], {});
    const tensor::ByName actual(outputs);
    if (!obstacle_.empty()) break;
    for (const auto& [name, expected] : outputs_[i]) {
      const tensor::Tolerance tolerance{
          options_.rtol.value_or(std::max(coarseness, 1e-3)),
          options_.atol.value_or(std::max(coarseness * scale_of(expected), 1e-7))};
      const tensor::Comparison comparison = tensor::compare(actual[name], expected, tolerance);
      if (comparison.largest_absolute)
        record.largest_error = std::max(record.largest_error, comparison.largest_absolute->error);
      if (comparison.agrees()) continue;
      Finding finding = tensor::mismatch_finding(name, comparison, tolerance);
      finding.evidence.push_back(fmt::format(
          "in sample {} of {}, against the source on the CPU with optimisation off", i + 1, samples_.size()));
      finding.fix = {"compare on real inputs, with --input",
                     "ask for more precision, or accept the difference with --rtol and --atol"};
      throw Error(std::move(finding));
    }
  }
  record.largest_error =
      std::min(record.largest_error, std::numeric_limits<double>::max());  // JSON has no infinity
  record.verified = obstacle_.empty();
  record.reason = obstacle_;
  record.samples = record.verified ? samples_.size() : 0;
}

}  // namespace ortkit::compile
