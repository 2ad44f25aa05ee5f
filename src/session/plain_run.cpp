#include "session/plain_run.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/values.hpp"
#include "session/failure.hpp"
#include "session/memory_use.hpp"
#include "tensor/dtype.hpp"
#include "tensor/shape.hpp"
#include "tensor/storage.hpp"

namespace ortkit::session {
namespace {

bool overlap(const Value& a, const Value& b) {
  const auto host_bytes = [](const Value& value) {
    const bool has =
        value.kind() == Kind::tensor && tensor::is_numeric(value.dtype()) && value.device() == Device{};
    return has ? value.bytes() : std::span<const std::byte>();
  };
  return tensor::overlap(host_bytes(a).data(), host_bytes(a).size(), host_bytes(b).data(),
                         host_bytes(b).size());
}

// One run's checked inputs.
class Feed {
 public:
  Feed(const Engine& engine, const Values& inputs, const RunOptions& options)
      : engine_(engine), inputs_(inputs), options_(options) {
    const Ports& ports = engine.ports;
    specs_.reserve(inputs.size());
    for (const auto& [name, value] : inputs) {
      const auto initializer = std::ranges::find(ports.overridable, name, &ValueSpec::name);
      const ValueSpec& spec = initializer != ports.overridable.end()
                                  ? *initializer
                                  : ports.inputs[index_of(ports.inputs, name, "input")];
      if (std::ranges::count(specs_, &spec) > 0)
        mismatch(spec, fmt::format("input '{}' is given twice", name));
      check_value(spec, value);
      if (value.kind() == Kind::tensor) check_device(engine, spec, value);
      specs_.push_back(&spec);
    }
    for (const ValueSpec& spec : ports.inputs) {
      if (spec.optional || std::ranges::count(specs_, &spec) > 0) continue;
      mismatch(spec, fmt::format("input '{}' ({}) is missing", spec.name, to_string(spec)));
    }
  }

  // Entries of `results` that are null are filled in. Throws `runtime::Failure`.
  void run(std::span<const ValueSpec* const> outputs, std::vector<runtime::Handle<OrtValue>>& results) const {
    const runtime::Runtime& ort = engine_.ort;
    std::vector<runtime::Handle<OrtValue>> owned;
    std::vector<const char*> names;
    std::vector<OrtValue*> values;
    owned.reserve(inputs_.size());
    names.reserve(inputs_.size() + outputs.size());
    values.reserve(inputs_.size() + outputs.size());
    for (std::size_t i = 0; i < specs_.size(); ++i) {
      const Value& value = inputs_[i];
      if (value.kind() == Kind::none) continue;
      names.push_back(specs_[i]->name.c_str());
      values.push_back(owned.emplace_back(convert(value, *specs_[i])).get());
    }
    const std::size_t fed = owned.size();
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      names.push_back(outputs[i]->name.c_str());
      values.push_back(results[i].get());
    }

    const auto run_options = checked_run_options();
    const RunTurn turn(engine_);
    const StopLink link(ort, run_options.get(), options_.stop);
    check_not_stopped(options_.stop);
    ort.check(ort->Run(engine_.session.get(), run_options.get(), names.data(), values.data(), fed,
                       names.data() + fed, outputs.size(), values.data() + fed));
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (!results[i]) results[i] = runtime::Handle<OrtValue>(values[fed + i], {ort->ReleaseValue});
    }
  }

  Values run_owned(std::span<const ValueSpec* const> outputs) const try {
    std::vector<runtime::Handle<OrtValue>> results(outputs.size());
    run(outputs, results);
    Values values;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const Value value = runtime::from_ort(engine_.ort, std::move(results[i]));
      // An output that is itself an input comes back pointing into the caller's memory.
      const bool borrowed =
          std::ranges::any_of(inputs_, [&](const NamedValue& input) { return overlap(value, input.value); });
      values.add(outputs[i]->name, borrowed ? value.clone() : value);
    }
    return values;
  } catch (const runtime::Failure& failure) {
    check_not_stopped(options_.stop);
    std::vector<FedInput> fed;
    for (const auto& [name, value] : inputs_) {
      fed.push_back(
          {specs_[fed.size()], to_string(value), value.kind() == Kind::tensor ? value.shape() : Shape()});
    }
    throw Error(with_memory_facts(run_findings(failure, fed, engine_.backend), failure, engine_));
  }

 private:
  runtime::Handle<OrtValue> convert(const Value& value, const ValueSpec& spec) const {
    if (value.kind() != Kind::tensor || value.device() == Device{})
      return runtime::to_ort(engine_.ort, value, spec);
    return runtime::wrap(engine_.ort, engine_.memory->info(), value.dtype(), value.shape(), value.address(),
                         tensor::byte_count(value.dtype(), value.shape()));
  }

  runtime::Handle<OrtRunOptions> checked_run_options() const try {
    return engine_.run_options(options_.raw);
  } catch (const runtime::Failure& failure) {
    throw Error({.code = Code::option_invalid,
                 .subject = "run.raw",
                 .summary = "ONNX Runtime refused one of the run's raw options",
                 .evidence = {failure.message}});
  }

  const Engine& engine_;
  const Values& inputs_;
  const RunOptions& options_;
  std::vector<const ValueSpec*> specs_;
};

void check_target(const ValueSpec& spec, const NamedValue& target, const Values& inputs,
                  const Values& outputs) {
  const Value& value = target.value;
  if (!is_numeric_tensor(spec)) {
    mismatch(
        spec,
        fmt::format("output '{}' is {}, which cannot be written to a buffer", spec.name, to_string(spec)),
        {"use run"});
  }
  if (value.kind() != Kind::tensor || value.dtype() != spec.dtype) check_value(spec, value, "output");
  try {
    value.mutable_bytes();
  } catch (const Error& error) {
    mismatch(spec, fmt::format("output '{}' has no buffer to write to: {}", spec.name,
                               error.findings().front().summary));
  }
  // ONNX Runtime does not check this, and an operator that reads what it has overwritten gives wrong answers.
  for (const Values* others : {&inputs, &outputs}) {
    for (const NamedValue& other : *others) {
      if (&other == &target || !overlap(value, other.value)) continue;
      mismatch(spec, fmt::format("the buffer of output '{}' overlaps that of '{}'", spec.name, other.name),
               {"give each output a buffer of its own"});
    }
  }
}

}  // namespace

Values run_owned(const Engine& engine, const Values& inputs, const RunOptions& options) {
  return Feed(engine, inputs, options).run_owned(engine.ports.select_outputs(options.outputs));
}

void run_into(const Engine& engine, const Values& inputs, const Values& outputs, const RunOptions& options) {
  const Feed feed(engine, inputs, options);
  std::vector<std::string> names;
  for (const NamedValue& output : outputs) names.push_back(output.name);
  if (names.empty())
    throw Error(
        {.code = Code::input_mismatch, .subject = "outputs", .summary = "no output buffer was given"});
  const std::vector<const ValueSpec*> specs = engine.ports.select_outputs(names);
  for (std::size_t i = 0; i < specs.size(); ++i) check_target(*specs[i], outputs.begin()[i], inputs, outputs);

  // Only the CPU can be relied on to refuse a buffer of the wrong shape.
  if (engine.on_cpu &&
      std::ranges::none_of(names, [&](const std::string& name) { return engine.ports.echoes(name); })) {
    try {
      std::vector<runtime::Handle<OrtValue>> targets;
      for (const NamedValue& output : outputs) targets.push_back(runtime::to_ort(engine.ort, output.value));
      feed.run(specs, targets);
      return;
    } catch (const runtime::Failure&) {
      check_not_stopped(options.stop);  // otherwise the run below shows whether a buffer was at fault
    }
  }

  const Values results = feed.run_owned(specs);
  for (std::size_t i = 0; i < specs.size(); ++i) {
    if (results[i].kind() == Kind::tensor && results[i].shape() == outputs[i].shape()) continue;
    mismatch(*specs[i], fmt::format("output '{}' is {} for these inputs, but its buffer is {}", names[i],
                                    to_string(results[i]), to_string(outputs[i])));
  }
  for (std::size_t i = 0; i < specs.size(); ++i)
    std::ranges::copy(results[i].bytes(), outputs[i].mutable_bytes().begin());
}

}  // namespace ortkit::session
