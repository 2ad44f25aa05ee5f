#pragma once

#ifndef NOMINMAX
#define NOMINMAX
#endif
#ifndef WIN32_LEAN_AND_MEAN
#define WIN32_LEAN_AND_MEAN
#endif
#include <windows.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

namespace ortkit::platform {

/// Owns a kernel object. Both of Windows' values for "none" count as that.
class Handle {
 public:
  explicit Handle(HANDLE value = nullptr) : value_(value == INVALID_HANDLE_VALUE ? nullptr : value) {}
  /// Takes back what `release` gave.
  static Handle adopt(std::intptr_t number) { return Handle(borrow(number)); }
  static HANDLE borrow(std::intptr_t number) {
    return reinterpret_cast<HANDLE>(number);  // NOLINT(performance-no-int-to-ptr)
  }

  Handle(Handle&& other) noexcept : value_(std::exchange(other.value_, nullptr)) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(value_, other.value_);
    return *this;
  }
  ~Handle() {
    const DWORD error = ::GetLastError();  // which somebody may be about to read
    if (value_ != nullptr) ::CloseHandle(value_);
    ::SetLastError(error);
  }

  HANDLE get() const { return value_; }
  explicit operator bool() const { return value_ != nullptr; }
  /// For the platform headers, which cannot name a HANDLE.
  std::intptr_t release() { return reinterpret_cast<std::intptr_t>(std::exchange(value_, nullptr)); }

 private:
  HANDLE value_;
};

std::wstring wide(std::string_view utf8);
std::string narrow(std::wstring_view wide);

/// A code of Windows' that compares with `std::errc`, and whose message is UTF-8.
std::error_code system_error(DWORD code = ::GetLastError());
inline std::string last_error() { return system_error().message(); }

/// Calls `fill(buffer, size)` with more room until its text fits. Empty if it fails.
template <class Fill>
std::wstring filled_by(const Fill& fill) {
  for (std::wstring text(MAX_PATH, L'\0');; text.resize(text.size() * 2)) {
    const DWORD length = fill(text.data(), static_cast<DWORD>(text.size()));
    if (length >= text.size()) continue;
    text.resize(length);
    return text;
  }
}

inline constexpr DWORD share_all = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

/// CreateFileW, for a path of any length.
Handle open_file(const std::filesystem::path& path, DWORD access, DWORD share = share_all,
                 DWORD creation = OPEN_EXISTING, DWORD flags = FILE_ATTRIBUTE_NORMAL);
/// Undoes `system_path`.
std::filesystem::path plain_path(std::wstring_view path);
/// Null is the program.
std::filesystem::path path_of_module(HMODULE module);

bool write_all(HANDLE file, std::span<const std::byte> bytes);

/// Whether to try again after the last error, having waited a little: virus scanners and indexers hold new
/// files for a while. It gives up after about ten seconds. "Access is denied" can also be for good, so it
/// gets half a second unless `denial_passes`.
bool wait_for_others(int attempt, bool denial_passes = false);

}  // namespace ortkit::platform
