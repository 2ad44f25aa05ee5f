#pragma once

#include <initializer_list>
#include <string>
#include <utility>

/// What the systems' `instruction_set` have in common.
namespace ortkit::platform {

inline std::string with_extensions(std::string architecture,
                                   std::initializer_list<std::pair<const char*, bool>> extensions) {
  for (const auto& [name, present] : extensions) {
    if (present) architecture += std::string(" ") + name;
  }
  return architecture;
}

#if defined(__x86_64__)
inline std::string x86_instruction_set() {
  return with_extensions("x86_64", {{"avx", __builtin_cpu_supports("avx")},
                                    {"avx2", __builtin_cpu_supports("avx2")},
                                    {"fma", __builtin_cpu_supports("fma")},
                                    {"avx512f", __builtin_cpu_supports("avx512f")},
                                    {"avx512bw", __builtin_cpu_supports("avx512bw")},
                                    {"avx512vnni", __builtin_cpu_supports("avx512vnni")}});
}
#endif

}  // namespace ortkit::platform
