#include "platform/system.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/text.hpp"
#include "platform/filesystem.hpp"
#include "platform/windows/win32.hpp"

// It needs windows.h first.
#include <psapi.h>

namespace ortkit::platform {
namespace {

// The XDG variables count too, so that one setting moves the folder on every system.
std::filesystem::path user_folder(const std::string& variable, const char* name) {
  const auto folder_in = [](const std::string& source) { return text::path(get_env(source).value_or("")); };
  if (const auto named = folder_in(variable); named.has_root_directory()) return named / "ortkit";
  if (const auto local = folder_in("LOCALAPPDATA"); local.has_root_directory())
    return local / "ortkit" / name;
  const std::filesystem::path home = folder_in("USERPROFILE");
  return home.has_root_directory() ? home / "AppData" / "Local" / "ortkit" / name : std::filesystem::path();
}

}  // namespace

std::optional<std::string> get_env(const std::string& name) {
  const std::wstring key = wide(name);
  if (::GetEnvironmentVariableW(key.c_str(), nullptr, 0) == 0) return std::nullopt;
  return narrow(filled_by(
      [&](wchar_t* buffer, DWORD size) { return ::GetEnvironmentVariableW(key.c_str(), buffer, size); }));
}

// The C runtime keeps a copy of the environment, in which a value cannot be empty.
void set_env(const std::string& name, const std::string& value) {
  ::_wputenv_s(wide(name).c_str(), wide(value).c_str());
  ::SetEnvironmentVariableW(wide(name).c_str(), wide(value).c_str());
}

void unset_env(const std::string& name) {
  ::_wputenv_s(wide(name).c_str(), L"");
  ::SetEnvironmentVariableW(wide(name).c_str(), nullptr);
}

std::vector<std::filesystem::path> env_paths(const std::string& name) {
  std::vector<std::filesystem::path> paths;
  std::string list = get_env(name).value_or("");
  std::erase(list, '"');
  for (const std::string_view entry : text::split(list, ';')) {
    if (!entry.empty()) paths.push_back(text::path(entry));
  }
  return paths;
}

std::filesystem::path executable_path() { return path_of_module(nullptr); }

std::filesystem::path module_path() {
  static const wchar_t landmark = 0;
  HMODULE module = nullptr;
  ::GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
                       &landmark, &module);
  std::error_code error;
  const std::filesystem::path real = fs::canonical(path_of_module(module), error);  // winget installs links
  return error ? path_of_module(module) : real;
}

std::filesystem::path user_cache_folder() { return user_folder("XDG_CACHE_HOME", "cache"); }
std::filesystem::path user_data_folder() { return user_folder("XDG_DATA_HOME", "data"); }

std::optional<std::uint64_t> available_memory() {
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof status;
  if (!::GlobalMemoryStatusEx(&status)) return std::nullopt;
  return std::min(status.ullAvailPhys, status.ullAvailPageFile);  // nothing is handed out beyond the latter
}

std::uint64_t peak_memory() {
  PROCESS_MEMORY_COUNTERS counters{};
  ::K32GetProcessMemoryInfo(::GetCurrentProcess(), &counters, sizeof counters);
  return counters.PeakWorkingSetSize;
}

}  // namespace ortkit::platform
