#include "support/paths.hpp"

#include <fstream>
#include <random>

#include "base/text.hpp"
#include "platform/system.hpp"

namespace ortkit::test {

namespace fs = std::filesystem;

fs::path in_build(std::string_view relative) {
  return platform::executable_path().parent_path().parent_path() / text::path(relative);
}

fs::path in_source(std::string_view relative) {
  return fs::canonical(in_build("../..")) / text::path(relative);
}

fs::path in_deps(std::string_view relative) {
  static const fs::path root = text::path(
      platform::get_env("ORTKIT_DEPS").value_or(text::utf8(platform::user_cache_folder()) + "-dev"));
  return root / text::path(relative);
}

fs::path model(std::string_view name) { return in_build("models/" + std::string(name) + ".onnx"); }

Scratch::Scratch() {
  std::random_device random;
  do {
    path_ = fs::canonical(fs::temp_directory_path()) / ("ortkit-test-" + std::to_string(random()));
  } while (!fs::create_directory(path_));
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path Scratch::operator/(std::string_view relative) const { return path_ / text::path(relative); }

fs::path Scratch::write(std::string_view relative, std::string_view content) const {
  fs::path file = *this / relative;
  fs::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << content;
  return file;
}

ScopedEnv::ScopedEnv(std::string name, const std::optional<std::string>& value)
    : name_(std::move(name)), before_(platform::get_env(name_)) {
  assign(value);
}

ScopedEnv::~ScopedEnv() { assign(before_); }

void ScopedEnv::assign(const std::optional<std::string>& value) const {
  if (value) {
    platform::set_env(name_, *value);
  } else {
    platform::unset_env(name_);
  }
}

}  // namespace ortkit::test
