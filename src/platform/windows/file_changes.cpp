// The operations of ortkit::fs that change files, and their times.

#include <chrono>

#include "platform/filesystem.hpp"
#include "platform/windows/win32.hpp"

namespace ortkit::fs {
namespace {

using platform::system_path;
using Ticks = std::chrono::duration<std::int64_t, std::ratio<1, 10'000'000>>;

bool succeeded(BOOL result, std::error_code& error) {
  error = result ? std::error_code() : platform::system_error();
  return !error;
}

// Each standard library has its own epoch for files, so the two clocks are read side by side. Their
// difference is whole days.
std::chrono::seconds windows_epoch_offset() {
  FILETIME now{};
  ::GetSystemTimeAsFileTime(&now);
  const Ticks windows(static_cast<std::int64_t>(std::uint64_t{now.dwHighDateTime} << 32 | now.dwLowDateTime));
  const auto standard = std::chrono::duration_cast<Ticks>(file_time_type::clock::now().time_since_epoch());
  return std::chrono::round<std::chrono::minutes>(windows - standard);
}

platform::Handle open_any(const path& file, DWORD access) {
  return platform::open_file(file, access, platform::share_all, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
}

}  // namespace

file_time_type last_write_time(const path& file, std::error_code& error) {
  const platform::Handle handle = open_any(file, FILE_READ_ATTRIBUTES);
  FILE_BASIC_INFO times{};
  if (!succeeded(handle && ::GetFileInformationByHandleEx(handle.get(), FileBasicInfo, &times, sizeof times),
                 error))
    return file_time_type::min();
  return file_time_type(Ticks(times.LastWriteTime.QuadPart) - windows_epoch_offset());
}

void last_write_time(const path& file, file_time_type time, std::error_code& error) {
  const platform::Handle handle = open_any(file, FILE_WRITE_ATTRIBUTES);
  FILE_BASIC_INFO times{};  // zeros are left as they are
  times.LastWriteTime.QuadPart =
      (std::chrono::duration_cast<Ticks>(time.time_since_epoch()) + windows_epoch_offset()).count();
  succeeded(handle && ::SetFileInformationByHandle(handle.get(), FileBasicInfo, &times, sizeof times), error);
}

bool create_directory(const path& folder, std::error_code& error) {
  if (succeeded(::CreateDirectoryW(system_path(folder).c_str(), nullptr), error)) return true;
  if (std::error_code ignored; fs::is_directory(folder, ignored)) error.clear();
  return false;
}

bool create_directories(const path& folder, std::error_code& error) {
  const path full = fs::absolute(folder, error);
  if (error) return false;
  const bool created = fs::create_directory(full, error);
  if (error != std::errc::no_such_file_or_directory || !full.has_relative_path()) return created;
  const bool created_parent = fs::create_directories(full.parent_path(), error);
  return !error && (fs::create_directory(full, error) || created_parent);
}

bool copy_file(const path& from, const path& to, std::error_code& error) {
  return succeeded(::CopyFileW(system_path(from).c_str(), system_path(to).c_str(), TRUE), error);
}

void rename(const path& from, const path& to, std::error_code& error) {
  const auto move = [&] {
    return ::MoveFileExW(system_path(from).c_str(), system_path(to).c_str(), MOVEFILE_REPLACE_EXISTING);
  };
  // A folder is denied while any file in it is open, and for good if another has its new name.
  const bool is_free = !fs::exists(to, error);
  for (int attempt = 0; !succeeded(move(), error) && platform::wait_for_others(attempt, is_free);) ++attempt;
}

bool remove(const path& file, std::error_code& error) {
  const path full = system_path(file);
  const DWORD attributes = ::GetFileAttributesW(full.c_str());
  if (succeeded(attributes != INVALID_FILE_ATTRIBUTES, error)) {
    if ((attributes & FILE_ATTRIBUTE_READONLY) != 0)
      ::SetFileAttributesW(full.c_str(), attributes & ~DWORD{FILE_ATTRIBUTE_READONLY});
    const auto erase = (attributes & FILE_ATTRIBUTE_DIRECTORY) != 0 ? ::RemoveDirectoryW : ::DeleteFileW;
    if (succeeded(erase(full.c_str()), error)) return true;
  }
  if (error == std::errc::no_such_file_or_directory) error.clear();
  return false;
}

// It goes on past a file that is in use, and reports the first of them.
std::uintmax_t remove_all(const path& file, std::error_code& error) {
  std::uintmax_t count = 0;
  std::error_code first;
  if (fs::symlink_status(file, error).type() == file_type::directory) {
    for (const directory_entry& entry : directory_iterator(file, first)) {
      count += fs::remove_all(entry.path(), error);
      if (!first) first = error;
    }
  }
  count += fs::remove(file, error) ? 1 : 0;
  if (error && first) error = first;
  return error ? UINTMAX_MAX : count;
}

}  // namespace ortkit::fs
