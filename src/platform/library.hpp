#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace ortkit::platform {

/// A native library, opened for the rest of the process: neither ONNX Runtime nor CUDA survives unloading.
class Library {
 public:
  /// Opens a full path, or a bare name by the system's search. Its symbols stay out of the global scope.
  explicit Library(const std::filesystem::path& path);

  explicit operator bool() const { return handle_ != nullptr; }
  /// The loader's words, if it did not open.
  const std::string& error() const { return error_; }
  /// Its number for that, on Windows.
  int error_number() const { return error_number_; }

  /// Null if there is no such function.
  template <class Function>
  Function* find(const char* name) const {
    return reinterpret_cast<Function*>(address(name));
  }

 private:
  void* address(const char* name) const;

  void* handle_ = nullptr;
  std::string error_;
  int error_number_ = 0;
};

/// The paths of the libraries that this process has loaded, in load order.
std::vector<std::filesystem::path> loaded_libraries();

}  // namespace ortkit::platform
