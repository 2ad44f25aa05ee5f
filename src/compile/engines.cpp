#include "compile/engines.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "compile/store.hpp"
#include "ortkit/error.hpp"
#include "platform/filesystem.hpp"

namespace ortkit::compile {
namespace {

bool copy_timings(const fs::path& from, const fs::path& to) {
  std::error_code error;
  fs::create_directory(to, error);
  bool any = false;
  for (const fs::path& file : contents_of(from)) {
    if (file.extension() != ".timing") continue;
    const bool copied = fs::copy_file(file, to / file.filename(), error);
    if (!copied) fs::remove(to / file.filename(), error);
    any = any || copied;
  }
  return any;
}

}  // namespace

std::vector<Backend> with_engine_folder(std::span<const Backend> backends, const fs::path& folder,
                                        const fs::path& timings) {
  std::vector<Backend> changed(backends.begin(), backends.end());
  Backend& tensorrt = changed.front();
  tensorrt.set("raw.trt_engine_cache_enable", "1");
  tensorrt.set("raw.trt_engine_cache_path", text::utf8(folder));
  if (!timings.empty() && !tensorrt.options().contains("raw.trt_timing_cache_enable")) {
    tensorrt.set("raw.trt_timing_cache_enable", "1");
    tensorrt.set("raw.trt_timing_cache_path", text::utf8(timings));
  }
  return changed;
}

std::vector<fs::path> engines_in(const fs::path& folder) {
  std::vector<fs::path> files = contents_of(folder);
  std::erase_if(files, [](const fs::path& file) { return file.extension() != ".engine"; });
  return files;
}

bool manages_own_engines(const Backend& tensorrt) {
  // A calibration table is looked for in the engines' folder, and its content is not in any key of ours.
  constexpr const char* keys[] = {
      "raw.trt_engine_cache_enable", "raw.trt_dump_ep_context_model", "raw.trt_int8_calibration_table_name",
      "raw.trt_weight_stripped_engine_enable", "raw.trt_engine_decryption_enable"};
  const RawOptions options = tensorrt.options();
  return std::ranges::any_of(keys, [&](const char* key) { return options.contains(key); });
}

Timings::Timings(const SessionOptions& options, const Facts& machine, fs::path folder)
    : cache_(cache_folder(options)),
      key_(hash_of(text::bytes(fmt::format("timings {}", machine)))),
      folder_(std::move(folder)) {
  const std::optional<Entry> entry = cache_.empty() ? std::nullopt : Store(cache_).find(key_);
  copy_timings(entry ? entry->folder : fs::path(), folder_);
}

void Timings::keep() const try {
  if (cache_.empty()) return;
  const Store store(cache_);
  const platform::FileLock lock = store.lock(key_);
  const platform::ScratchFolder scratch = store.scratch();
  if (copy_timings(folder_, scratch.path() / "draft"))
    store.publish(key_, scratch.path() / "draft", {.backend = "tensorrt", .form = "timings"});
} catch (const Error&) {  // NOLINT(bugprone-empty-catch)
}

}  // namespace ortkit::compile
