#pragma once

#include <optional>
#include <string>

#include "cli/arguments.hpp"
#include "tools/values/reading.hpp"

namespace ortkit::cli {

/// The arguments that say how an image becomes a tensor.
class PixelArguments {
 public:
  void declare(Arguments& arguments);

  /// Throws `option-invalid`.
  tools::Pixels pixels() const;

 private:
  std::optional<std::string> range_;
  std::string mean_ = "0";
  std::string deviation_ = "1";
  std::string fit_ = "stretch";
  std::optional<std::string> size_;
  bool bgr_ = false;
};

}  // namespace ortkit::cli
