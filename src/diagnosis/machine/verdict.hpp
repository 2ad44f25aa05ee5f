#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "ortkit/error.hpp"

/// Looks at the machine's files to say why something will not load. Nothing here runs a library.
namespace ortkit::diagnosis::machine {

struct Verdict {
  std::vector<Finding> findings{};
  /// What was assumed or could not be checked, so that it never reads as fine.
  std::vector<std::string> notes{};
  /// What the loader would not find by itself, in the order to load it in.
  std::vector<std::filesystem::path> preloaded{};
  std::filesystem::path cudnn{};  ///< The copy that would be used, if any.
  bool complete = false;          ///< Every library that loading needs was found.
};

}  // namespace ortkit::diagnosis::machine
