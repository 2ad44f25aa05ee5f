#include <fmt/format.h>

#include "base/text.hpp"
#include "compile/assemble.hpp"
#include "compile/builder.hpp"
#include "compile/engines.hpp"
#include "compile/machine.hpp"
#include "compile/record.hpp"
#include "compile/store.hpp"
#include "graph/external.hpp"
#include "graph/write.hpp"
#include "platform/file.hpp"
#include "session/load.hpp"

namespace ortkit::compile {

// Nothing if the provider saves no context.
std::optional<graph::Model> Builder::save_context() {
  const fs::path file = raw_ / text::path(order_.stem + ".onnx");
  SessionOptions options = session_;
  options.raw["ep.context_enable"] = "1";
  options.raw["ep.context_file_path"] = text::utf8(platform::system_path(file));
  options.raw.emplace("ep.context_embed_mode", graph::fits_one_file(model_) ? "1" : "0");
  if (is_large()) options.raw["ep.context_model_external_initializers_file_name"] = saved_weights;
  load(std::move(options), work_);
  if (std::error_code ignored; !fs::exists(file, ignored)) return std::nullopt;
  graph::Model result = read_saved(file, order_.source);
  if (!has_context(result)) return std::nullopt;
  for (const fs::path& other : contents_of(raw_)) {
    if (other != file && other.filename() != saved_weights)
      platform::write_file(out_ / other.filename(), platform::FileBytes(other).bytes());
  }
  return result;
}

Built Builder::for_tensorrt() {
  const Timings timings(options_.session, machine_facts(backends_.front(), ort_),
                        fresh_folder(work_ / "timings"));
  SessionOptions options = session_;
  options.backends = with_engine_folder(backends_, raw_, timings.folder());
  const Outcome outcome = load(std::move(options), raw_, order_.for_cache);
  timings.keep();
  const std::vector<fs::path> engines = engines_in(raw_);
  try {
    if (engines.size() != 1 || outcome.nodes != 1) {
      throw Error({.code = Code::model_rejected,
                   .subject = name_,
                   .summary = fmt::format("TensorRT does not take {} whole, as a compiled model needs: it "
                                          "built {} engines among {} nodes",
                                          order_.source.name(), engines.size(), outcome.nodes),
                   .fix = {"load the model itself: its engines are then kept in the cache"}});
    }
    const bool embed = folder_size(raw_) < large_source;
    const fs::path engine = embed ? engines.front() : out_ / text::path(order_.stem + ".engine");
    if (!embed) platform::write_file(engine, platform::FileBytes(engines.front()).bytes());
    return finish(wrap_engine(model_, engine, embed));
  } catch (const Error& error) {
    if (!rewrites_.empty() && error.code() == Code::output_mismatch) throw;
    // Less optimisation by ONNX Runtime would only build the same engine again, for minutes.
    if (!order_.for_cache || engines.empty()) throw Error(error.findings());
    return keep_engines(error.findings().front());
  }
}

// These are the engines that loading the source would build, so a difference from the CPU is no reason to
// build them again at every start. It is recorded.
Built Builder::keep_engines(const Finding& why) {
  Built built{.folder = raw_, .record = blank_record(), .is_engine_folder = true};
  built.record.notes.push_back(why.summary);
  built.engine = session::load_engine(session::ModelFile::read(raw_ / built_name), session_,
                                      with_engine_folder(backends_, raw_));
  try {
    reference().judge(*built.engine, built.record);
  } catch (const Error& error) {
    built.record.reason = error.findings().front().summary;
  }
  return built;
}

}  // namespace ortkit::compile
