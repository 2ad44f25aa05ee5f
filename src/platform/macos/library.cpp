#include "platform/library.hpp"

#include <mach-o/dyld.h>

#include <cstdint>

namespace ortkit::platform {

std::vector<std::filesystem::path> loaded_libraries() {
  std::vector<std::filesystem::path> paths;
  // The first image is the program.
  for (std::uint32_t image = 1; image < ::_dyld_image_count(); ++image) {
    if (const char* name = ::_dyld_get_image_name(image)) paths.emplace_back(name);
  }
  return paths;
}

}  // namespace ortkit::platform
