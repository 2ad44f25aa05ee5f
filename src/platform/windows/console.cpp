#include "platform/console.hpp"

#include <io.h>

#include <algorithm>

#include "base/text.hpp"
#include "platform/windows/win32.hpp"

namespace ortkit::platform {
namespace {

HANDLE reserved_output = nullptr;

HANDLE handle_of(Stream stream) {
  if (stream == Stream::output && reserved_output != nullptr) return reserved_output;
  constexpr DWORD numbers[] = {STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE};
  return ::GetStdHandle(numbers[static_cast<int>(stream)]);
}

// A console takes UTF-16 whatever its code page is. A file or a pipe gets the bytes as they are.
bool write_to(Stream stream, std::string_view text) {
  HANDLE handle = handle_of(stream);
  if (DWORD mode = 0; !::GetConsoleMode(handle, &mode)) return write_all(handle, text::bytes(text));
  const std::wstring converted = wide(text);
  for (std::wstring_view rest = converted; !rest.empty();) {
    auto count = static_cast<DWORD>(std::min<std::size_t>(rest.size(), 8192));
    if (count < rest.size() && IS_HIGH_SURROGATE(rest[count - 1])) --count;
    if (!::WriteConsoleW(handle, rest.data(), count, &count, nullptr) || count == 0) return false;
    rest.remove_prefix(count);
  }
  return true;
}

}  // namespace

// For output, a console counts only if it can be made to understand escape sequences.
bool is_terminal(Stream stream) {
  DWORD mode = 0;
  if (!::GetConsoleMode(handle_of(stream), &mode)) return false;
  return stream == Stream::input || (mode & ENABLE_VIRTUAL_TERMINAL_PROCESSING) != 0 ||
         ::SetConsoleMode(handle_of(stream), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

void reserve_output() {
  HANDLE self = ::GetCurrentProcess();
  if (!::DuplicateHandle(self, ::GetStdHandle(STD_OUTPUT_HANDLE), self, &reserved_output, 0, FALSE,
                         DUPLICATE_SAME_ACCESS)) {
    reserved_output = INVALID_HANDLE_VALUE;
  }
  // Our own C runtime has read the standard handles already. One that a library brings reads them as it
  // loads.
  if (::_dup2(2, 1) == 0) {
    ::SetStdHandle(STD_OUTPUT_HANDLE, Handle::borrow(::_get_osfhandle(1)));
  } else {
    ::SetStdHandle(STD_OUTPUT_HANDLE, nullptr);
  }
}

bool write_output(std::string_view text) { return write_to(Stream::output, text); }

void write_errors(std::string_view text) { write_to(Stream::errors, text); }

}  // namespace ortkit::platform
