#include "runtime/discovery.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "base/text.hpp"
#include "ortkit/error.hpp"
#include "platform/system.hpp"

namespace ortkit::runtime {
namespace {

namespace fs = std::filesystem;

// The entries of a folder whose names start with `prefix`, sorted. Nothing if it cannot be listed.
std::vector<fs::path> entries_starting(const fs::path& folder, std::string_view prefix) {
  std::vector<fs::path> found;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    if (text::utf8(entry->path().filename()).starts_with(prefix)) found.push_back(entry->path());
  }
  std::ranges::sort(found);
  return found;
}

std::vector<int> numbers_in_name(const fs::path& file) {
  std::vector<int> numbers;
  const std::string name = text::utf8(file.filename());
  for (const std::string_view piece : text::split(name, '.')) {
    if (const auto number = text::parse<int>(piece)) numbers.push_back(*number);
  }
  return numbers;
}

// A relative entry would mean the working directory, where a stray file would become running code.
std::vector<fs::path> absolute_paths_in(const std::string& variable) {
  std::vector<fs::path> paths = platform::env_paths(variable);
  std::erase_if(paths, [](const fs::path& path) { return !path.is_absolute(); });
  return paths;
}

std::vector<fs::path> python_prefixes() {
  std::vector<fs::path> prefixes = absolute_paths_in("VIRTUAL_ENV");
  if (prefixes.empty()) prefixes = absolute_paths_in("CONDA_PREFIX");
  if (!prefixes.empty()) return prefixes;
  for (const fs::path& home : absolute_paths_in("HOME")) prefixes.push_back(home / ".local");
  std::error_code ignored;
  for (const fs::path& bin : absolute_paths_in("PATH")) {
    if (!fs::exists(bin / "python3", ignored)) continue;
    const fs::path prefix = (bin / "..").lexically_normal();
    if (prefix == "/usr/") prefixes.emplace_back("/usr/local");  // where pip installs for the system's Python
    prefixes.push_back(prefix);
    break;
  }
  return prefixes;
}

fs::path named_runtime(const SessionOptions& options) {
  const bool by_option = !options.runtime.empty();
  const fs::path named =
      by_option ? options.runtime : text::path(platform::get_env("ORT_DYLIB_PATH").value_or(""));
  if (named.empty()) return {};
  std::error_code ignored;
  const bool folder = fs::is_directory(named, ignored);
  fs::path library = folder ? runtime_in(named) : named;
  if (fs::is_regular_file(library, ignored)) return library;
  const char* source = by_option ? "the runtime option" : "ORT_DYLIB_PATH";
  throw Error({.code = Code::runtime_not_found,
               .subject = text::utf8(named.filename()),
               .summary = fmt::format("{} names '{}', which {}", source, text::utf8(named),
                                      folder ? "holds no ONNX Runtime library" : "does not exist"),
               .fix = {fmt::format("correct {}, or leave it out to let ortkit search", source)}});
}

Error no_runtime_in(std::span<const Place> places) {
  Finding finding{.code = Code::runtime_not_found,
                  .subject = "onnxruntime",
                  .summary = "no ONNX Runtime library was found",
                  .fix = {"pip install onnxruntime", "name the library with --runtime or ORT_DYLIB_PATH"}};
  for (const Place& place : places)
    finding.evidence.push_back(fmt::format("not in {} ({})", text::utf8(place.folder), place.rule));
  return Error(std::move(finding));
}

}  // namespace

std::vector<fs::path> python_package_folders() {
  std::vector<fs::path> folders;
  for (const fs::path& prefix : python_prefixes()) {
    for (const fs::path& version : entries_starting(prefix / "lib", "python3")) {
      for (const char* name : {"site-packages", "dist-packages"}) {
        if (std::error_code ignored; fs::is_directory(version / name, ignored))
          folders.push_back(version / name);
      }
    }
  }
  return folders;
}

std::vector<Place> runtime_places(std::span<const fs::path> search) {
  std::vector<Place> places;
  for (const fs::path& folder : search) places.push_back({folder, "a search folder"});
  const fs::path module = platform::module_path().parent_path();  // lib for the library, bin for the command
  places.push_back(
      {module.filename() == "bin" ? module.parent_path() / ORTKIT_LIBDIR / "ortkit" : module / "ortkit",
       "bundled"});
  for (const fs::path& folder : python_package_folders())
    places.push_back({folder / "onnxruntime/capi", "Python"});
  for (const fs::path& prefix : absolute_paths_in("CONDA_PREFIX"))
    places.push_back({prefix / "lib", "conda"});
  for (const fs::path& folder : absolute_paths_in("LD_LIBRARY_PATH"))
    places.push_back({folder, "LD_LIBRARY_PATH"});
  for (const char* folder : {"/usr/local/lib", "/usr/local/lib64", "/usr/lib/x86_64-linux-gnu",
                             "/usr/lib/aarch64-linux-gnu", "/usr/lib64", "/usr/lib"}) {
    places.push_back({folder, "the system"});
  }
  return places;
}

fs::path runtime_in(const fs::path& folder) {
  const std::vector<fs::path> found = entries_starting(
      folder, platform::host_os == platform::Os::windows ? "onnxruntime.dll" : "libonnxruntime.");
  fs::path newest;
  for (const fs::path& file : found) {
    std::error_code ignored;
    if (file.extension() == ".a" || !fs::is_regular_file(file, ignored)) continue;
    if (newest.empty() || numbers_in_name(file) > numbers_in_name(newest)) newest = file;
  }
  return newest;
}

std::string provider_file(std::string_view name) {
  if (platform::host_os == platform::Os::windows) return fmt::format("onnxruntime_providers_{}.dll", name);
  return fmt::format("libonnxruntime_providers_{}.{}", name,
                     platform::host_os == platform::Os::macos ? "dylib" : "so");
}

Runtime& find_runtime(const SessionOptions& options, const std::function<bool(const fs::path&)>& ships) {
  if (const fs::path named = named_runtime(options); !named.empty())
    return Runtime::load(named, options.telemetry);

  const std::vector<Place> places = runtime_places(options.search);
  std::optional<Error> first_failure;
  for (const bool must_ship : {true, false}) {
    for (const Place& place : places) {
      std::error_code absent;
      const fs::path library = fs::canonical(runtime_in(place.folder), absent);
      if (absent || (must_ship && !ships(library))) continue;
      try {
        return Runtime::load(library, options.telemetry);
      } catch (const Error& error) {
        if (!first_failure) first_failure = error;
      }
    }
    // The one that ships the backend would not load: that is the cause, not what the others lack.
    if (first_failure) throw *first_failure;
  }
  throw no_runtime_in(places);
}

}  // namespace ortkit::runtime
