#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "compile/machine.hpp"
#include "ortkit/options.hpp"

/// TensorRT's engines. ONNX Runtime names its files of them without regard to weights, so it is only ever
/// given a folder that belongs to one model.
namespace ortkit::compile {

/// `backends`, whose first is TensorRT, with its engines kept in `folder`, and its timings in `timings` if
/// given.
std::vector<Backend> with_engine_folder(std::span<const Backend> backends,
                                        const std::filesystem::path& folder,
                                        const std::filesystem::path& timings = {});

std::vector<std::filesystem::path> engines_in(const std::filesystem::path& folder);

/// Whether the user has taken charge of TensorRT's files, with raw options.
bool manages_own_engines(const Backend& tensorrt);

/// TensorRT's timings of its kernels, which shorten the build of any model on the same GPU. They are an entry
/// in the cache, of which each build works on a copy. Trouble with the cache costs only the timings.
class Timings {
 public:
  /// Copies them into `folder`.
  Timings(const SessionOptions& options, const Facts& machine, std::filesystem::path folder);

  const std::filesystem::path& folder() const { return folder_; }
  /// After a build that succeeded.
  void keep() const;

 private:
  std::filesystem::path cache_;
  std::string key_;
  std::filesystem::path folder_;
};

}  // namespace ortkit::compile
