#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace ortkit::tools::bundle {

/// What the files around a library say about where it came from.
struct Provenance {
  std::string package{};  ///< Fit to be a folder's name.
  std::string version{};  ///< Its wheel's. Empty if it is from none.
  std::vector<std::filesystem::path> licences{};
};

Provenance provenance_of(const std::filesystem::path& library);

}  // namespace ortkit::tools::bundle
