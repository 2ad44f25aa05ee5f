#include "platform/system.hpp"

#include <cstdlib>

#include "base/text.hpp"
#include "platform/posix/flavour.hpp"

namespace ortkit::platform {

std::optional<std::string> get_env(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? std::nullopt : std::optional<std::string>(value);
}

void set_env(const std::string& name, const std::string& value) { ::setenv(name.c_str(), value.c_str(), 1); }

void unset_env(const std::string& name) { ::unsetenv(name.c_str()); }

std::vector<std::filesystem::path> env_paths(const std::string& name) {
  std::vector<std::filesystem::path> paths;
  const std::string list = get_env(name).value_or("");
  for (const std::string_view entry : text::split(list, ':')) {
    if (!entry.empty()) paths.emplace_back(entry);
  }
  return paths;
}

std::filesystem::path user_folder(const std::string& variable, const char* under_home) {
  if (const std::filesystem::path named = get_env(variable).value_or(""); named.is_absolute())
    return named / "ortkit";
  const std::filesystem::path home = get_env("HOME").value_or("");
  return home.is_absolute() ? home / under_home / "ortkit" : std::filesystem::path();
}

}  // namespace ortkit::platform
