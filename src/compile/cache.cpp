#include "compile/cache.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <optional>

#include "backends/profile.hpp"
#include "base/finding.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "compile/build.hpp"
#include "compile/compiled.hpp"
#include "compile/engines.hpp"
#include "compile/machine.hpp"
#include "compile/store.hpp"
#include "graph/edit.hpp"
#include "graph/external.hpp"
#include "platform/filesystem.hpp"
#include "runtime/log.hpp"
#include "session/load.hpp"
#include "session/open.hpp"
#include "session/probe.hpp"
#include "session/ranges.hpp"

namespace ortkit::compile {
namespace {

// The forms that only an entry has: engines beside their model, and a note that compiling gave nothing
// usable.
constexpr const char* engines_form = "engines";
constexpr const char* declined_form = "declined";

bool caches_for(const Backend& first, const SessionOptions& options) {
  if (first.name() == "tensorrt") return !manages_own_engines(first);
  return !options.cache.empty();
}

// One attempt to load a model on one list of backends.
class CachedLoad {
 public:
  CachedLoad(const session::ModelFile& source, const SessionOptions& options,
             std::span<const Backend> backends)
      : source_(source), options_(options), backends_(backends), store_(cache_folder(options)) {}

  session::Opened load() {
    if (!caches_for(backends_.front(), options_)) return load_source();
    make_key();
    try {
      if (std::optional<session::Opened> hit = try_entry()) return std::move(*hit);
      const platform::FileLock lock = store_.lock(key_);
      if (std::optional<session::Opened> hit = try_entry()) return std::move(*hit);  // another process's work
      return fill();
    } catch (const Error& error) {
      if (source_failed_ || blame(error.code()) == Blame::machine) throw;
      session::Opened opened = load_source();
      warn(fmt::format("{} was not kept: {}", source_.name(), error.findings().front().summary));
      return opened;
    }
  }

 private:
  void warn(const std::string& message) const {
    runtime::tell(options_, LogLevel::warning, "cache: " + message);
  }

  session::Opened load_source() {
    source_failed_ = true;
    session::Opened opened{
        .model = source_, .options = options_, .engine = session::load_engine(source_, options_, backends_)};
    source_failed_ = false;
    return opened;
  }

  // The text is unambiguous, because every string in a map is written quoted and escaped.
  void make_key() {
    const runtime::Runtime& ort = session::probe_backend(backends_.front(), options_);
    source_hash_ = graph::digest(source_.bytes, source_.weight_files);
    key_ = hash_of(text::bytes(fmt::format(
        "ortkit {} {} {} {} {}", ORTKIT_VERSION, source_hash_, option_facts(backends_, options_),
        machine_facts(backends_.front(), ort), backends::format_profile(session::profile_among(backends_)))));
  }

  session::Opened load_entry(const Entry& entry, Origin origin) {
    const std::string& form = entry.label.form;
    if (form == declined_form) {
      session::Opened opened = load_source();
      warn(fmt::format("{} is not kept compiled: {}", source_.name(), entry.label.note));
      return opened;
    }
    const std::vector<Backend> backends = form == engines_form
                                              ? with_engine_folder(backends_, entry.folder)
                                              : std::vector(backends_.begin(), backends_.end());
    const bool is_final = form != engines_form && form != to_string(Compilation::Form::portable);
    session::Opened opened =
        load_compiled(session::ModelFile::read(entry.folder / built_name), is_final, options_, backends);
    opened.origin = origin;
    return opened;
  }

  // An entry that does not load is as good as none, unless the machine is at fault.
  std::optional<session::Opened> try_entry() {
    const std::optional<Entry> entry = store_.find(key_);
    try {
      if (entry) return load_entry(*entry, Origin::cache_hit);
    } catch (const Error& error) {
      if (source_failed_ || blame(error.code()) == Blame::machine || error.code() == Code::cpu_fallback)
        throw;
    }
    return std::nullopt;
  }

  Label compile_into(const std::filesystem::path& work, std::filesystem::path& draft) const {
    Label label{
        .model = source_.name(), .backend = std::string(backends_.front().name()), .form = declined_form};
    const CompileOptions options{.session = options_};
    try {
      const Built built = build({source_, options, source_hash_, "model", true}, backends_, work);
      const std::size_t overridable =
          source_.onnx.ir_version < 4
              ? 0
              : source_.onnx.graph.inputs.size() - graph::required_inputs(source_.onnx).size();
      if (built.engine->ports.overridable.size() < overridable) {
        label.note = "compiling would fix inputs that have defaults";
        return label;
      }
      draft = built.folder;
      label.form = built.is_engine_folder ? engines_form : to_string(built.record.form);
      if (!built.record.verified) label.note = "not verified: " + built.record.reason;
      if (!built.record.verified && built.is_engine_folder)
        warn(fmt::format("{} is {}", source_.name(), label.note));
    } catch (const Error& error) {
      if (error.code() != Code::output_mismatch) throw;  // anything else may pass
      label.note = error.findings().front().summary;
    }
    return label;
  }

  session::Opened fill() {
    const platform::ScratchFolder work = store_.scratch();
    std::filesystem::path draft = work.path() / "nothing";
    std::error_code noticed_by_publish;
    fs::create_directory(draft, noticed_by_publish);
    const Label label = compile_into(work.path(), draft);
    const Entry entry = store_.publish(key_, draft, label);
    session::Opened opened = load_entry(entry, Origin::cache_miss);
    try {
      if (entry.bytes > options_.cache_limit) {
        warn(fmt::format("{} was not kept: it takes {}, and session.cache_limit is {}", source_.name(),
                         text::byte_size(entry.bytes), text::byte_size(options_.cache_limit)));
        store_.remove(entry);
      }
      store_.trim(options_.cache_limit);
    } catch (const Error& error) {
      warn(error.findings().front().summary);
    }
    return opened;
  }

  const session::ModelFile& source_;
  const SessionOptions& options_;
  std::span<const Backend> backends_;
  Store store_;
  std::string source_hash_;
  std::string key_;
  bool source_failed_ = false;  // then the error is the one to report
};

}  // namespace

bool uses_cache(const SessionOptions& options) {
  return !options.raw.contains("ep.context_enable") &&
         std::ranges::any_of(options.backends,
                             [&](const Backend& backend) { return caches_for(backend, options); }) &&
         !cache_folder(options).empty();
}

session::Opened open_cached(const session::ModelFile& source, const SessionOptions& options) {
  session::Opened opened;
  std::vector<Fallback> fallbacks;
  session::open_engine(source, options, options.backends, fallbacks, [&](std::span<const Backend> backends) {
    opened = CachedLoad(source, options, backends).load();
    return opened.engine;
  });
  opened.fallbacks = std::move(fallbacks);
  return opened;
}

}  // namespace ortkit::compile
