#include "platform/library.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "platform/filesystem.hpp"
#include "platform/windows/win32.hpp"

// It needs windows.h first.
#include <psapi.h>

namespace ortkit::platform {

// What a library needs is sought beside it, beside the program, in the folders of AddDllDirectory and in
// System32, and so never in the working directory or on PATH.
Library::Library(const fs::path& path) {
  std::error_code ignored;
  const bool bare = !path.has_parent_path();
  const fs::path file = bare ? path : system_path(fs::absolute(path, ignored));
  DWORD dialogs = 0;
  ::SetThreadErrorMode(SEM_FAILCRITICALERRORS | SEM_NOOPENFILEERRORBOX, &dialogs);
  handle_ =
      ::LoadLibraryExW(file.c_str(), nullptr,
                       LOAD_LIBRARY_SEARCH_DEFAULT_DIRS | (bare ? 0 : LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR));
  const std::error_code error = system_error();
  ::SetThreadErrorMode(dialogs, nullptr);
  if (handle_ != nullptr) return;
  error_number_ = error.value();
  error_ = fmt::format("{}: error {} ({})", text::utf8(path), error.value(), error.message());
}

void* Library::address(const char* name) const {
  if (handle_ == nullptr) return nullptr;
  return reinterpret_cast<void*>(::GetProcAddress(static_cast<HMODULE>(handle_), name));
}

std::vector<fs::path> loaded_libraries() {
  std::vector<HMODULE> modules;
  // Another thread may load more between two calls.
  for (DWORD needed = 256 * sizeof(HMODULE);;) {
    modules.resize(needed / sizeof(HMODULE));
    const DWORD room = needed;
    if (!::K32EnumProcessModules(::GetCurrentProcess(), modules.data(), room, &needed)) return {};
    modules.resize(needed / sizeof(HMODULE));
    if (needed <= room) break;
  }
  std::vector<fs::path> paths;
  for (HMODULE module : modules) {
    fs::path path = path_of_module(module);
    if (module != ::GetModuleHandleW(nullptr) && !path.empty()) paths.push_back(std::move(path));
  }
  return paths;
}

}  // namespace ortkit::platform
