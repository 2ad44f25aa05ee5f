#include "platform/windows.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <io.h>

#include <csignal>
#include <cstdlib>

#include "platform/console.hpp"
#include "platform/filesystem.hpp"
#include "platform/windows/win32.hpp"

namespace ortkit::platform::windows {
namespace {

// At once, so that no debugger, report or dialog can keep a supervisor waiting.
LONG WINAPI end_on_exception(EXCEPTION_POINTERS* exception) {
  end_program(static_cast<int>(exception->ExceptionRecord->ExceptionCode));
}

std::optional<std::string> in_code_page(const std::wstring& text) {
  const auto length = static_cast<int>(text.size());
  std::string bytes(text.size() * 4, '\0');
  bytes.resize(
      ::WideCharToMultiByte(CP_ACP, 0, text.data(), length, bytes.data(), length * 4, nullptr, nullptr));
  std::wstring back(text.size(), L'\0');
  ::MultiByteToWideChar(CP_ACP, 0, bytes.data(), static_cast<int>(bytes.size()), back.data(), length);
  return back == text ? std::optional(bytes) : std::nullopt;
}

}  // namespace

void prepare_program() {
  ::SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX);
  ::SetUnhandledExceptionFilter(end_on_exception);
  std::signal(SIGABRT, [](int) { end_program(0x40000015); });  // STATUS_FATAL_APP_EXIT
  ::SetDllDirectoryW(L"");
  if (!is_terminal(Stream::input)) ::_setmode(0, _O_BINARY);
}

void end_program(int status) {
  ::TerminateProcess(::GetCurrentProcess(), static_cast<UINT>(status));
  std::_Exit(status);
}

std::filesystem::path folder() {
  return filled_by([](wchar_t* buffer, DWORD size) { return ::GetSystemWindowsDirectoryW(buffer, size); });
}

// GetVersionEx gives the version that the program's manifest asks for.
std::string name() {
  HMODULE ntdll = ::GetModuleHandleW(L"ntdll.dll");
  const auto find = [&](const char* symbol) {
    return reinterpret_cast<void*>(::GetProcAddress(ntdll, symbol));
  };
  OSVERSIONINFOW version{};
  version.dwOSVersionInfoSize = sizeof version;
  reinterpret_cast<LONG(WINAPI*)(OSVERSIONINFOW*)>(find("RtlGetVersion"))(&version);
  std::string words =
      fmt::format("Windows {}.{}.{}", version.dwMajorVersion, version.dwMinorVersion, version.dwBuildNumber);
  if (auto* wine = reinterpret_cast<const char* (*)()>(find("wine_get_version")))
    words += fmt::format(" (Wine {})", wine());
  return words;
}

unsigned code_page() { return ::GetACP(); }

std::optional<std::string> narrow_path(const std::filesystem::path& path) {
  const std::filesystem::path full = system_path(path);
  if (std::optional<std::string> own = in_code_page(full.native())) return own;
  // Only what exists has an 8.3 name, and only on volumes that keep them.
  const std::wstring brief =
      filled_by([&](wchar_t* buffer, DWORD size) { return ::GetShortPathNameW(full.c_str(), buffer, size); });
  if (!brief.empty()) return in_code_page(brief);
  if (!path.has_relative_path() || !path.has_parent_path()) return std::nullopt;
  const std::optional<std::string> parent = narrow_path(path.parent_path());
  const std::optional<std::string> last = in_code_page(path.filename().native());
  return parent && last ? std::optional(*parent + '\\' + *last) : std::nullopt;
}

}  // namespace ortkit::platform::windows
