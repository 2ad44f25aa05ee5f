#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "cli/arguments.hpp"
#include "ortkit/error.hpp"
#include "ortkit/value.hpp"

namespace ortkit::cli {

/// When the inputs that no file gives are generated.
enum class Fill {
  if_asked,  ///< With --random. A free dimension needs a size.
  always,    ///< A free dimension without a size gets a default one, which is said on standard error.
};

/// The inputs for one run.
struct Sample {
  Values values{};
  std::map<std::string, std::filesystem::path> files{};  ///< Where those that were not generated came from.
};

/// "sample 3: x=images/3.npy".
std::string label(const Sample& sample, std::size_t number);

/// The same error, with a line that says where it happened.
Error with_evidence(const Error& error, const std::string& line);

/// The arguments that give a model its inputs: --input, --shape and --random.
class InputArguments {
 public:
  void declare(Arguments& arguments);

  /// Whether any of them was given.
  bool any() const { return !files_.empty() || !shapes_.empty() || random_; }

  /// At least one set of inputs, each in the model's order. Throws `input-mismatch`, `file-invalid` or
  /// `option-invalid`.
  std::vector<Values> samples(std::span<const ValueSpec> inputs, Fill fill) const;
  /// The same, with the files that they came from.
  std::vector<Sample> read(std::span<const ValueSpec> inputs, Fill fill) const;

 private:
  std::vector<std::string> files_;
  std::vector<std::string> shapes_;
  bool random_ = false;
};

}  // namespace ortkit::cli
