#include "platform/library.hpp"

#include <link.h>

namespace ortkit::platform {

std::vector<std::filesystem::path> loaded_libraries() {
  std::vector<std::filesystem::path> paths;
  ::dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* out) {
        const std::filesystem::path path = library->dlpi_name;
        if (path.has_parent_path()) static_cast<std::vector<std::filesystem::path>*>(out)->push_back(path);
        return 0;
      },
      &paths);
  return paths;
}

}  // namespace ortkit::platform
