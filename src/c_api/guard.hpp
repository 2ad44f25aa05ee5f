#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ortkit/error.hpp"
#include "ortkit/ortkit.h"

/// What every entry point shares: the guard that keeps exceptions in, and the checks of its arguments.
namespace ortkit::c_api {

/// Turns the exception in flight into a status and a report.
ortkit_status export_failure(ortkit_report** error) noexcept;

template <class Body>
ortkit_status guarded(ortkit_report** error, const Body& body) noexcept {
  if (error != nullptr) *error = nullptr;
  try {
    body();
    return ORTKIT_OK;
  } catch (...) {
    return export_failure(error);
  }
}

[[noreturn]] void refuse(Code code, std::string subject, std::string summary,
                         std::vector<std::string> fix = {});
[[noreturn]] void refuse_null(const std::string& name);

template <class T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) refuse_null(name);
  return *pointer;
}

/// Where a result goes. It is cleared at once, so take results before any other argument.
template <class T>
T& result(T* pointer, const char* name) {
  return required(pointer, name) = T{};
}

template <class T>
std::span<T> array(T* first, std::size_t count, const char* name) {
  return count == 0 ? std::span<T>() : std::span(&required(first, name), count);
}

inline std::span<const std::byte> byte_array(const void* first, std::size_t count, const char* name) {
  return array(static_cast<const std::byte*>(first), count, name);
}

inline std::string_view text_argument(const char* text, const char* name) { return &required(text, name); }
std::filesystem::path path_argument(const char* text, const char* name);

/// The base of every handle, whose records point into itself.
struct Pinned {
  Pinned() = default;
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;
};

/// The strings as an array for C. They must outlive it.
std::vector<const char*> pointers_to(std::span<const std::string> strings);

}  // namespace ortkit::c_api
