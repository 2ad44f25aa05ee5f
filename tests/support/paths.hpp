#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace ortkit::test {

/// A small model from tests/models, such as "relu".
std::filesystem::path model(std::string_view name);
/// Something in the source tree, the build tree, or the folder of installed dependencies.
std::filesystem::path in_source(std::string_view relative);
std::filesystem::path in_build(std::string_view relative);
std::filesystem::path in_deps(std::string_view relative);

/// An empty folder that is removed afterwards.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(std::string_view relative) const;
  /// Writes a file, and the folders above it.
  std::filesystem::path write(std::string_view relative, std::string_view content) const;

 private:
  std::filesystem::path path_;
};

/// Sets or clears an environment variable until the end of the scope.
class ScopedEnv {
 public:
  ScopedEnv(std::string name, const std::optional<std::string>& value);
  ScopedEnv(const ScopedEnv&) = delete;
  ScopedEnv& operator=(const ScopedEnv&) = delete;
  ~ScopedEnv();

 private:
  void assign(const std::optional<std::string>& value) const;

  std::string name_;
  std::optional<std::string> before_;
};

}  // namespace ortkit::test
