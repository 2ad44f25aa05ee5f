#include "platform/windows/win32.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "platform/filesystem.hpp"

namespace ortkit::platform {
namespace {

constexpr std::wstring_view unlimited = LR"(\\?\)";
constexpr std::wstring_view unlimited_share = LR"(\\?\UNC\)";

class Win32Category final : public std::error_category {
 public:
  const char* name() const noexcept override { return "Windows"; }

  // In English where that is installed, like the words around it.
  std::string message(int code) const override {
    std::array<wchar_t, 1024> buffer{};
    constexpr DWORD flags =
        FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK;
    constexpr DWORD english = MAKELANGID(LANG_ENGLISH, SUBLANG_ENGLISH_US);
    for (const DWORD language : {english, DWORD{0}}) {
      const DWORD length = ::FormatMessageW(flags, nullptr, static_cast<DWORD>(code), language, buffer.data(),
                                            static_cast<DWORD>(buffer.size()), nullptr);
      const std::string words = narrow({buffer.data(), length});
      if (length > 0) return words.substr(0, words.find_last_not_of(". \r\n") + 1);
    }
    return "error " + std::to_string(code);
  }

  std::error_condition default_error_condition(int code) const noexcept override {
    switch (code) {
      case ERROR_FILE_NOT_FOUND:
      case ERROR_PATH_NOT_FOUND:
      case ERROR_INVALID_NAME:
      case ERROR_INVALID_DRIVE:
      case ERROR_BAD_NETPATH:
      case ERROR_BAD_NET_NAME:
      case ERROR_BAD_PATHNAME:
        return std::errc::no_such_file_or_directory;
      case ERROR_ACCESS_DENIED:
      case ERROR_SHARING_VIOLATION:
        return std::errc::permission_denied;
      case ERROR_FILE_EXISTS:
      case ERROR_ALREADY_EXISTS:
        return std::errc::file_exists;
      case ERROR_DIRECTORY:
        return std::errc::not_a_directory;
      default:
        return {code, *this};
    }
  }
};

}  // namespace

std::wstring wide(std::string_view utf8) { return text::path(utf8).native(); }
std::string narrow(std::wstring_view wide) { return text::utf8(wide); }

std::error_code system_error(DWORD code) {
  static const Win32Category& category = *new Win32Category;
  return {static_cast<int>(code), category};
}

std::filesystem::path system_path(const std::filesystem::path& path) {
  // Well short of MAX_PATH, because whoever gets a folder's path adds names to it.
  constexpr std::size_t longest_plain = 220;
  std::error_code ignored;
  const std::wstring full = fs::absolute(path, ignored).native();
  if (full.size() <= longest_plain || full.starts_with(unlimited) || full.starts_with(LR"(\\.\)"))
    return path;
  return full.starts_with(LR"(\\)") ? std::wstring(unlimited_share) + full.substr(2)
                                    : std::wstring(unlimited) + full;
}

std::filesystem::path plain_path(std::wstring_view path) {
  if (path.starts_with(unlimited_share)) return LR"(\\)" + std::wstring(path.substr(unlimited_share.size()));
  const bool has_drive = path.starts_with(unlimited) && path.substr(unlimited.size()).find(L':') == 1;
  return has_drive ? path.substr(unlimited.size()) : path;
}

Handle open_file(const std::filesystem::path& path, DWORD access, DWORD share, DWORD creation, DWORD flags) {
  return Handle(::CreateFileW(system_path(path).c_str(), access, share, nullptr, creation, flags, nullptr));
}

std::filesystem::path path_of_module(HMODULE module) {
  return plain_path(
      filled_by([&](wchar_t* buffer, DWORD size) { return ::GetModuleFileNameW(module, buffer, size); }));
}

bool write_all(HANDLE file, std::span<const std::byte> bytes) {
  constexpr std::size_t most = 16 << 20;  // network drives refuse much more at once
  while (!bytes.empty()) {
    DWORD written = 0;
    if (!::WriteFile(file, bytes.data(), static_cast<DWORD>(std::min(bytes.size(), most)), &written, nullptr))
      return false;
    bytes = bytes.subspan(written);
  }
  return true;
}

bool wait_for_others(int attempt, bool denial_passes) {
  constexpr int within_half_a_second = 9;
  constexpr int within_ten_seconds = 28;
  const DWORD error = ::GetLastError();
  if (error != ERROR_SHARING_VIOLATION && error != ERROR_ACCESS_DENIED) return false;
  const bool passes = error == ERROR_SHARING_VIOLATION || denial_passes;
  if (attempt >= (passes ? within_ten_seconds : within_half_a_second)) return false;
  ::Sleep(DWORD{1} << std::min(attempt, within_half_a_second));
  return true;
}

}  // namespace ortkit::platform
