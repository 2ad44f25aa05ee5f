#include "runtime/runtime.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>

#include "base/text.hpp"
#include "ortkit/error.hpp"
#include "platform/cpus.hpp"
#include "platform/filesystem.hpp"
#include "platform/library.hpp"
#include "platform/system.hpp"
#include "runtime/load_failure.hpp"
#include "runtime/log.hpp"
#include "runtime/threads.hpp"

namespace ortkit::runtime {
namespace {

std::atomic<Runtime*> the_bridge_owner = nullptr;

const OrtApiBase& open_library(const std::filesystem::path& path) {
  const std::string file = text::utf8(path.filename());
  const platform::Library library(path);
  if (!library) throw Error(load_failure(path, library));
  auto* entry = library.find<decltype(OrtGetApiBase)>("OrtGetApiBase");
  if (entry == nullptr) {
    throw Error(
        {.code = Code::runtime_not_found,
         .subject = file,
         .summary = fmt::format("'{}' is not ONNX Runtime: it has no OrtGetApiBase", text::utf8(path)),
         .fix = {"name the core library, such as libonnxruntime.so or onnxruntime.dll"}});
  }
  return *entry();
}

int minor_of(std::string_view version) {
  const auto parts = text::split(version, '.');
  return parts.size() < 2 ? 0 : text::parse<int>(parts[1]).value_or(0);
}

}  // namespace

Runtime& Runtime::load(const std::filesystem::path& library, bool telemetry) {
  // A runtime looks for its providers beside the path that it was opened by, without resolving links.
  std::error_code unresolved;
  std::filesystem::path path = fs::canonical(library, unresolved);
  if (unresolved) path = fs::absolute(library);

  static auto& mutex = *new std::mutex;
  static auto& loaded = *new std::map<std::filesystem::path, Runtime>;
  const std::scoped_lock lock(mutex);
  if (const auto found = loaded.find(path); found != loaded.end()) return found->second;
  return loaded.emplace(path, Runtime(path, telemetry)).first->second;
}

Runtime::Runtime(std::filesystem::path path, bool telemetry) : path_(std::move(path)) {
  const OrtApiBase& base = open_library(path_);
  version_ = base.GetVersionString();
  minor_ = minor_of(version_);
  // Asking for a newer table than the library has makes it print, so its version is read first.
  if (has_api(oldest_api)) api_ = base.GetApi(static_cast<std::uint32_t>(std::min(minor_, ORT_API_VERSION)));
  if (api_ == nullptr) {
    throw Error({.code = Code::runtime_too_old,
                 .subject = text::utf8(path_.filename()),
                 .summary = fmt::format("ONNX Runtime {} is too old: ortkit needs 1.{} or later", version_,
                                        oldest_api),
                 .evidence = {text::utf8(path_)},
                 .fix = {"pip install --upgrade onnxruntime",
                         "name a newer library with --runtime or ORT_DYLIB_PATH"}});
  }
  try {
    create_environment(telemetry);
  } catch (const Failure& failure) {
    throw Error({.code = Code::runtime_incomplete,
                 .subject = text::utf8(path_.filename()),
                 .summary = fmt::format("ONNX Runtime {} loaded, but could not start", version_),
                 .evidence = {failure.message, text::utf8(path_)}});
  }
}

void Runtime::create_environment(bool telemetry) {
  // Only the variable stops the files and the uploads, and only if it is set by now. ORT_DISABLE_TELEMETRY=0
  // is the user's own choice. The call below is for Windows, which ignores the variable.
  const std::optional<std::string> chosen = platform::get_env("ORT_DISABLE_TELEMETRY");
  if (!telemetry && chosen.value_or("").empty()) platform::set_env("ORT_DISABLE_TELEMETRY", "1");

  // A shared pool cannot be added later. Left to count for itself, ONNX Runtime ignores affinity and quota.
  shared_threads_ = platform::usable_cores();
  require_threads(shared_threads_ - 1, "the shared pool");
  const auto pool = make(api_->ReleaseThreadingOptions, api_->CreateThreadingOptions);
  check(api_->SetGlobalIntraOpNumThreads(pool.get(), shared_threads_));
  check(api_->SetGlobalInterOpNumThreads(pool.get(), 1));
  env_ = get<OrtEnv*>(api_->CreateEnvWithCustomLoggerAndGlobalThreadPools, Log::from_environment, nullptr,
                      ORT_LOGGING_LEVEL_WARNING, "ortkit", pool.get());
  if (!telemetry && chosen != "0") check(api_->DisableTelemetryEvents(env_));

  host_allocator_ = get<OrtAllocator*>(api_->GetAllocatorWithDefaultOptions);
  host_memory_ = get<OrtMemoryInfo*>(api_->CreateCpuMemoryInfo, OrtDeviceAllocator, OrtMemTypeDefault);
}

Runtime* Runtime::bridge_owner() { return the_bridge_owner; }

void Runtime::claim_bridge() {
  Runtime* owner = nullptr;
  if (the_bridge_owner.compare_exchange_strong(owner, this) || owner == this) return;
  throw Error({.code = Code::runtime_conflict,
               .subject = text::utf8(path_.filename()),
               .summary = fmt::format(
                   "ONNX Runtime {} cannot load its providers, because {} already did in this process",
                   version_, owner->version_),
               .evidence = {"asked now: " + text::utf8(path_), "asked first: " + text::utf8(owner->path_)},
               .fix = {"name the same runtime for every GPU session in a process"}});
}

void Runtime::fail(OrtStatus* status) const {
  const Handle<OrtStatus> owned(status, {api_->ReleaseStatus});
  Failure failure(api_->GetErrorCode(status), std::string(text::trim(api_->GetErrorMessage(status))));
  failure.log = Log::Capture::take_errors();
  throw failure;
}

KeyValues::KeyValues(const RawOptions& options) {
  for (const auto& [key, value] : options) {
    keys.push_back(key.c_str());
    values.push_back(value.c_str());
  }
}

}  // namespace ortkit::runtime
