#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/runtime.hpp"

namespace ortkit::runtime {

/// A folder that may hold a runtime, and why it is searched.
struct Place {
  enum class Kind { other, bundle, default_runtime, python };

  std::filesystem::path folder;
  std::string rule;  ///< For people.
  Kind kind = Kind::other;

  /// It comes with the application or with ortkit.
  bool is_shipped() const { return kind == Kind::bundle || kind == Kind::default_runtime; }
};

/// In search order. The working directory is never among them.
std::vector<Place> runtime_places(std::span<const std::filesystem::path> search);

/// The core library in a folder, the newest if there are several. Empty if there is none.
std::filesystem::path runtime_in(const std::filesystem::path& folder);

/// The site-packages folders of the active Python or conda environment, then those of the Python on PATH.
std::vector<std::filesystem::path> python_package_folders();

/// A provider library's file name on this platform: "cuda" gives "libonnxruntime_providers_cuda.so".
std::string provider_file(std::string_view name);

/// The runtime that `options` or ORT_DYLIB_PATH names. If neither does, the first `most` found whose file
/// `ships` accepts, or else all that were found, which will then say what they lack. Nothing is loaded.
/// Throws `runtime-not-found`.
std::vector<std::filesystem::path> runtime_candidates(
    const SessionOptions& options, const std::function<bool(const std::filesystem::path&)>& ships,
    std::size_t most);

/// The first of those that loads. Throws the first one's findings.
Runtime& find_runtime(const SessionOptions& options,
                      const std::function<bool(const std::filesystem::path&)>& ships);

}  // namespace ortkit::runtime
