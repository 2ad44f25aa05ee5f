// The operations of ortkit::fs that change nothing.

#include "platform/filesystem.hpp"
#include "platform/windows/win32.hpp"

namespace ortkit::fs {
namespace {

using platform::Handle;
using platform::system_error;

// It asks for no access, so it works on a file that another process keeps to itself.
Handle open_to_ask(const path& file, std::error_code& error, DWORD flags = 0) {
  Handle handle =
      platform::open_file(file, 0, platform::share_all, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS | flags);
  error = handle ? std::error_code() : system_error();
  return handle;
}

BY_HANDLE_FILE_INFORMATION information_on(const path& file, std::error_code& error) {
  BY_HANDLE_FILE_INFORMATION information{};
  const Handle handle = open_to_ask(file, error);
  if (handle && !::GetFileInformationByHandle(handle.get(), &information)) error = system_error();
  return information;
}

std::uint64_t joined(DWORD high, DWORD low) { return std::uint64_t{high} << 32 | low; }

// Cloud files and deduplicated ones are reparse points too, but stand for no other name.
bool is_link(const path& file) {
  std::error_code ignored;
  const Handle handle = open_to_ask(file, ignored, FILE_FLAG_OPEN_REPARSE_POINT);
  FILE_ATTRIBUTE_TAG_INFO tag{};
  return handle && ::GetFileInformationByHandleEx(handle.get(), FileAttributeTagInfo, &tag, sizeof tag) &&
         IsReparseTagNameSurrogate(tag.ReparseTag);
}

file_status status_of(const path& file, bool follow, std::error_code& error) {
  // A look at a named pipe would use up its connection.
  if (const std::wstring full = fs::absolute(file, error).native(); full.starts_with(LR"(\\.\)"))
    return file_status(full.starts_with(LR"(\\.\pipe\)") ? file_type::fifo : file_type::character);
  DWORD attributes = ::GetFileAttributesW(platform::system_path(file).c_str());
  error = attributes == INVALID_FILE_ATTRIBUTES ? system_error() : std::error_code();
  if (!error && (attributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0 && is_link(file)) {
    if (!follow) return file_status(file_type::symlink);
    attributes = information_on(file, error).dwFileAttributes;
  }
  if (error)
    return file_status(error == std::errc::no_such_file_or_directory ? file_type::not_found
                                                                     : file_type::none);
  return file_status((attributes & FILE_ATTRIBUTE_DIRECTORY) != 0 ? file_type::directory
                                                                  : file_type::regular);
}

}  // namespace

path absolute(const path& file, std::error_code& error) {
  const path plain = platform::plain_path(file.native());
  std::wstring full = platform::filled_by(
      [&](wchar_t* buffer, DWORD size) { return ::GetFullPathNameW(plain.c_str(), size, buffer, nullptr); });
  error = full.empty() ? system_error(ERROR_INVALID_NAME) : std::error_code();
  return full;
}

path canonical(const path& file, std::error_code& error) {
  const Handle handle = open_to_ask(file, error);
  if (!handle) return {};
  const std::wstring real = platform::filled_by([&](wchar_t* buffer, DWORD size) {
    return ::GetFinalPathNameByHandleW(handle.get(), buffer, size, VOLUME_NAME_DOS);
  });
  return real.empty() ? fs::absolute(file, error) : platform::plain_path(real);  // RAM disks do not answer
}

path weakly_canonical(const path& file, std::error_code& error) {
  const path full = fs::absolute(file, error);
  if (error) return {};
  if (path real = fs::canonical(full, error); !error || !full.has_relative_path()) return real;
  const path folder = fs::weakly_canonical(full.parent_path(), error);
  return error ? path() : folder / full.filename();
}

path read_symlink(const path& file, std::error_code& error) {
  const path real = fs::canonical(file, error);
  return error ? file : real;
}

path temp_directory_path(std::error_code& error) {
  const path folder =
      platform::filled_by([](wchar_t* buffer, DWORD size) { return ::GetTempPathW(size, buffer); });
  if (fs::is_directory(folder, error)) return folder.parent_path();  // without its final backslash
  if (!error) error = system_error(ERROR_DIRECTORY);
  return {};
}

file_status status(const path& file, std::error_code& error) { return status_of(file, true, error); }
file_status symlink_status(const path& file, std::error_code& error) { return status_of(file, false, error); }

bool exists(const path& file, std::error_code& error) {
  const file_status found = status_of(file, true, error);
  if (status_known(found)) error.clear();
  return fs::exists(found);
}

bool is_directory(const path& file, std::error_code& error) {
  return status_of(file, true, error).type() == file_type::directory;
}

bool is_regular_file(const path& file, std::error_code& error) {
  return status_of(file, true, error).type() == file_type::regular;
}

bool is_symlink(const path& file, std::error_code& error) {
  return status_of(file, false, error).type() == file_type::symlink;
}

bool is_empty(const path& file, std::error_code& error) {
  const bool empty = fs::is_directory(file, error) ? directory_iterator(file, error) == directory_iterator()
                                                   : fs::file_size(file, error) == 0;
  return empty && !error;
}

bool equivalent(const path& one, const path& other, std::error_code& error) {
  const BY_HANDLE_FILE_INFORMATION a = information_on(one, error);
  if (error) return false;
  const BY_HANDLE_FILE_INFORMATION b = information_on(other, error);
  if (error) return false;
  const std::uint64_t index = joined(a.nFileIndexHigh, a.nFileIndexLow);
  // Some network drives give every file the same number.
  if (index == 0 || index == UINT64_MAX) return fs::canonical(one, error) == fs::canonical(other, error);
  return a.dwVolumeSerialNumber == b.dwVolumeSerialNumber &&
         index == joined(b.nFileIndexHigh, b.nFileIndexLow);
}

std::uintmax_t file_size(const path& file, std::error_code& error) {
  const BY_HANDLE_FILE_INFORMATION information = information_on(file, error);
  if ((information.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0)
    error = std::make_error_code(std::errc::is_a_directory);
  return error ? UINTMAX_MAX : joined(information.nFileSizeHigh, information.nFileSizeLow);
}

space_info space(const path& folder, std::error_code& error) {
  ULARGE_INTEGER available{};
  ULARGE_INTEGER capacity{};
  ULARGE_INTEGER free{};
  const bool known =
      ::GetDiskFreeSpaceExW(platform::system_path(folder / "").c_str(), &available, &capacity, &free);
  error = known ? std::error_code() : system_error();
  return known ? space_info{capacity.QuadPart, free.QuadPart, available.QuadPart}
               : space_info{UINTMAX_MAX, UINTMAX_MAX, UINTMAX_MAX};
}

directory_iterator::directory_iterator(const path& folder, std::error_code& error) {
  if (!fs::is_directory(folder, error)) {
    if (!error) error = system_error(ERROR_DIRECTORY);
    return;
  }
  WIN32_FIND_DATAW found{};
  HANDLE search = ::FindFirstFileExW(platform::system_path(folder / "*").c_str(), FindExInfoBasic, &found,
                                     FindExSearchNameMatch, nullptr, FIND_FIRST_EX_LARGE_FETCH);
  if (search == INVALID_HANDLE_VALUE) {
    if (::GetLastError() != ERROR_FILE_NOT_FOUND) error = system_error();  // an empty drive has not even "."
    return;
  }
  do {
    const std::wstring_view name = found.cFileName;
    if (name != L"." && name != L"..")
      left_.emplace_back(folder / name, (found.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0);
  } while (::FindNextFileW(search, &found));
  if (::GetLastError() != ERROR_NO_MORE_FILES) error = system_error();
  ::FindClose(search);
}

}  // namespace ortkit::fs
