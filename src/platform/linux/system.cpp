#include "platform/system.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/resource.h>

#include <charconv>

#include "base/text.hpp"
#include "platform/file.hpp"
#include "platform/posix/flavour.hpp"

namespace ortkit::platform {
namespace {

// A line of the map is "START-END ACCESS OFFSET DEVICE INODE /PATH", with the addresses in hexadecimal.
std::filesystem::path file_mapped_at(std::uintptr_t address) {
  const std::string map = read_text("/proc/self/maps").value_or("");
  for (const std::string_view line : text::split(map, '\n')) {
    const std::size_t path = line.find('/');
    if (path == std::string_view::npos) continue;
    std::uintptr_t start = 0;
    std::uintptr_t end = 0;
    const char* dash = std::from_chars(&line.front(), &line[path], start, 16).ptr;
    std::from_chars(dash + 1, &line[path], end, 16);
    if (address < start || address >= end) continue;
    // The kernel writes a line break as \012, and escapes nothing else.
    std::string name(line.substr(path));
    for (std::size_t at = 0; (at = name.find("\\012", at)) != std::string::npos;) name.replace(at, 4, "\n");
    return name;
  }
  return {};
}

// From a line such as "VmHWM:    1024 kB".
std::optional<std::uint64_t> bytes_in(const char* file, std::string_view key) {
  const std::string report = read_text(file).value_or("");
  for (const std::string_view line : text::split(report, '\n')) {
    if (!line.starts_with(key)) continue;
    const std::string_view number = text::split(text::trim(line.substr(key.size())), ' ').front();
    if (const auto kibibytes = text::parse<std::uint64_t>(number)) return *kibibytes * 1024;
  }
  return std::nullopt;
}

}  // namespace

std::filesystem::path executable_path() {
  // /proc/self/exe is the loader if that was run by hand. The program's headers are the program's always.
  static const std::filesystem::path path = file_mapped_at(::getauxval(AT_PHDR));
  return path;
}

std::filesystem::path module_path() {
  Dl_info info{};
  void* entry = nullptr;
  if (::dladdr1(reinterpret_cast<void*>(&module_path), &info, &entry, RTLD_DL_LINKMAP) == 0) return {};
  const char* name = static_cast<const link_map*>(entry)->l_name;
  // It is empty for the program itself, and may be relative to a working directory that has changed since.
  if (*name != '/') return file_mapped_at(reinterpret_cast<std::uintptr_t>(info.dli_fbase));
  std::error_code ignored;
  return std::filesystem::canonical(name, ignored);
}

std::filesystem::path user_cache_folder() { return user_folder("XDG_CACHE_HOME", ".cache"); }
std::filesystem::path user_data_folder() { return user_folder("XDG_DATA_HOME", ".local/share"); }

std::optional<std::uint64_t> available_memory() { return bytes_in("/proc/meminfo", "MemAvailable:"); }

std::uint64_t peak_memory() {
  // getrusage also counts what the parent had resident when it started this process.
  if (const std::optional<std::uint64_t> peak = bytes_in("/proc/self/status", "VmHWM:")) return *peak;
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  return static_cast<std::uint64_t>(usage.ru_maxrss) * 1024;
}

}  // namespace ortkit::platform
