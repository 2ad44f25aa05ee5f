#include "platform/system.hpp"

#include <dlfcn.h>
#include <mach-o/dyld.h>
#include <mach/mach.h>
#include <sys/resource.h>

#include "platform/posix/flavour.hpp"

namespace ortkit::platform {
namespace {

std::filesystem::path without_links(const char* path) {
  std::error_code ignored;
  return std::filesystem::canonical(path, ignored);
}

}  // namespace

std::filesystem::path executable_path() {
  static const std::filesystem::path path = [] {
    std::uint32_t size = 0;
    ::_NSGetExecutablePath(nullptr, &size);
    std::string name(size, '\0');
    return ::_NSGetExecutablePath(name.data(), &size) == 0 ? without_links(name.c_str())
                                                           : std::filesystem::path();
  }();
  return path;
}

std::filesystem::path module_path() {
  Dl_info info{};
  if (::dladdr(reinterpret_cast<void*>(&module_path), &info) == 0) return {};
  return info.dli_fbase == ::_dyld_get_image_header(0) ? executable_path() : without_links(info.dli_fname);
}

std::filesystem::path user_cache_folder() { return user_folder("XDG_CACHE_HOME", "Library/Caches"); }
std::filesystem::path user_data_folder() {
  return user_folder("XDG_DATA_HOME", "Library/Application Support");
}

std::optional<std::uint64_t> available_memory() {
  static const mach_port_t host = ::mach_host_self();  // each call would take another reference
  vm_statistics64_data_t pages{};
  mach_msg_type_number_t count = HOST_VM_INFO64_COUNT;
  if (::host_statistics64(host, HOST_VM_INFO64, reinterpret_cast<host_info64_t>(&pages), &count) !=
      KERN_SUCCESS)
    return std::nullopt;
  return (std::uint64_t{pages.free_count} + pages.inactive_count) * vm_kernel_page_size;
}

std::uint64_t peak_memory() {
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  return static_cast<std::uint64_t>(usage.ru_maxrss);  // bytes here, unlike Linux's kibibytes
}

}  // namespace ortkit::platform
