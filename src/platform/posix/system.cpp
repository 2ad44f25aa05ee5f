#include "platform/system.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/resource.h>

#include <cstdlib>

#include "base/text.hpp"
#include "platform/file.hpp"

namespace ortkit::platform {
namespace {

std::filesystem::path user_folder(const std::string& variable, const char* under_home) {
  if (const std::filesystem::path named = get_env(variable).value_or(""); named.is_absolute())
    return named / "ortkit";
  const std::filesystem::path home = get_env("HOME").value_or("");
  return home.is_absolute() ? home / under_home / "ortkit" : std::filesystem::path();
}

}  // namespace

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

std::filesystem::path executable_path() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored);
}

std::filesystem::path module_path() {
  Dl_info info{};
  void* entry = nullptr;
  if (::dladdr1(reinterpret_cast<void*>(&module_path), &info, &entry, RTLD_DL_LINKMAP) == 0) return {};
  const char* name = static_cast<const link_map*>(entry)->l_name;  // empty for the program itself
  std::error_code ignored;
  return *name == '\0' ? executable_path() : std::filesystem::canonical(name, ignored);
}

std::filesystem::path user_cache_folder() { return user_folder("XDG_CACHE_HOME", ".cache"); }
std::filesystem::path user_data_folder() { return user_folder("XDG_DATA_HOME", ".local/share"); }

std::optional<std::uint64_t> available_memory() {
  const std::string report = read_text("/proc/meminfo").value_or("");
  for (const std::string_view line : text::split(report, '\n')) {
    if (!line.starts_with("MemAvailable:")) continue;
    const auto kibibytes =
        text::parse<std::uint64_t>(text::split(text::trim(line.substr(line.find(':') + 1)), ' ').front());
    if (kibibytes) return *kibibytes * 1024;
  }
  return std::nullopt;
}

std::uint64_t peak_memory() {
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  return static_cast<std::uint64_t>(usage.ru_maxrss) * 1024;
}

}  // namespace ortkit::platform
