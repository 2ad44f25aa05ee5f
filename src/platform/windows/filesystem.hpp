#pragma once

#include <cstdint>
#include <filesystem>
#include <system_error>
#include <utility>
#include <vector>

/// Each of these hides the standard's function of its name, and keeps its contract. Include
/// platform/filesystem.hpp to get them.
namespace ortkit::fs {

// For the types and the pure functions.
using namespace std::filesystem;  // NOLINT(google-build-using-namespace)

path absolute(const path& file, std::error_code& error);
path canonical(const path& file, std::error_code& error);
path weakly_canonical(const path& file, std::error_code& error);
/// Where the link leads in the end, or the link itself if that is nowhere.
path read_symlink(const path& file, std::error_code& error);
path temp_directory_path(std::error_code& error);

file_status status(const path& file, std::error_code& error);
/// A junction counts as a link.
file_status symlink_status(const path& file, std::error_code& error);
bool exists(const path& file, std::error_code& error);
inline bool exists(file_status known) { return std::filesystem::exists(known); }
bool is_directory(const path& file, std::error_code& error);
bool is_regular_file(const path& file, std::error_code& error);
bool is_symlink(const path& file, std::error_code& error);
bool is_empty(const path& file, std::error_code& error);
bool equivalent(const path& one, const path& other, std::error_code& error);
std::uintmax_t file_size(const path& file, std::error_code& error);
file_time_type last_write_time(const path& file, std::error_code& error);
space_info space(const path& folder, std::error_code& error);

void last_write_time(const path& file, file_time_type time, std::error_code& error);
bool create_directory(const path& folder, std::error_code& error);
bool create_directories(const path& folder, std::error_code& error);
bool copy_file(const path& from, const path& to, std::error_code& error);
void rename(const path& from, const path& to, std::error_code& error);
bool remove(const path& file, std::error_code& error);
std::uintmax_t remove_all(const path& file, std::error_code& error);

template <class Result>
Result or_throw(Result (*operation)(const path&, std::error_code&), const char* name, const path& file) {
  std::error_code error;
  Result result = operation(file, error);
  if (error) throw filesystem_error(name, file, error);
  return result;
}

inline path absolute(const path& file) { return or_throw<path>(absolute, "absolute", file); }
inline path canonical(const path& file) { return or_throw<path>(canonical, "canonical", file); }
inline bool exists(const path& file) { return or_throw<bool>(exists, "exists", file); }
inline std::uintmax_t file_size(const path& file) {
  return or_throw<std::uintmax_t>(file_size, "file_size", file);
}
inline bool create_directories(const path& folder) {
  return or_throw<bool>(create_directories, "create_directories", folder);
}

// NOLINTBEGIN(readability-identifier-naming): the standard's names
class directory_entry {
 public:
  directory_entry(fs::path file, bool is_folder) : path_(std::move(file)), is_folder_(is_folder) {}
  const fs::path& path() const { return path_; }
  bool is_directory(std::error_code& /*error*/) const { return is_folder_; }

 private:
  fs::path path_;
  bool is_folder_;
};

/// Lists the folder whole when it is made.
class directory_iterator {
 public:
  directory_iterator() = default;
  directory_iterator(const path& folder, std::error_code& error);

  const directory_entry& operator*() const { return left_.back(); }
  const directory_entry* operator->() const { return &left_.back(); }
  void operator++() { left_.pop_back(); }
  void increment(std::error_code& /*error*/) { ++*this; }
  bool operator==(const directory_iterator& other) const { return left_.size() == other.left_.size(); }

  friend directory_iterator begin(directory_iterator entries) { return entries; }
  friend directory_iterator end(const directory_iterator& /*entries*/) { return {}; }

 private:
  std::vector<directory_entry> left_;
};
// NOLINTEND(readability-identifier-naming)

}  // namespace ortkit::fs
