#include "platform/instruction_set.hpp"

#include <initializer_list>
#include <utility>

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace ortkit::platform {
namespace {

std::string with_extensions(std::string architecture,
                            std::initializer_list<std::pair<const char*, bool>> extensions) {
  for (const auto& [name, present] : extensions) {
    if (present) architecture += std::string(" ") + name;
  }
  return architecture;
}

std::string detect_instruction_set() {
#if defined(__x86_64__)
  return with_extensions("x86_64", {{"avx", __builtin_cpu_supports("avx")},
                                    {"avx2", __builtin_cpu_supports("avx2")},
                                    {"fma", __builtin_cpu_supports("fma")},
                                    {"avx512f", __builtin_cpu_supports("avx512f")},
                                    {"avx512vnni", __builtin_cpu_supports("avx512vnni")}});
#elif defined(__aarch64__) && defined(__linux__)
  // The bits are the kernel's ABI, but older C libraries have no names for them.
  const unsigned long first = ::getauxval(AT_HWCAP);
  const unsigned long second = ::getauxval(AT_HWCAP2);
  return with_extensions("aarch64", {{"fp16", (first >> 10 & 1) != 0},
                                     {"dotprod", (first >> 20 & 1) != 0},
                                     {"sve", (first >> 22 & 1) != 0},
                                     {"i8mm", (second >> 13 & 1) != 0},
                                     {"bf16", (second >> 14 & 1) != 0}});
#elif defined(__aarch64__)
  return with_extensions("aarch64", {});
#else
  return with_extensions("other", {});
#endif
}

}  // namespace

const std::string& instruction_set() {
  static const std::string detected = detect_instruction_set();
  return detected;
}

}  // namespace ortkit::platform
