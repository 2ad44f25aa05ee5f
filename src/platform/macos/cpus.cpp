#include "platform/cpus.hpp"

#include <sys/sysctl.h>

#include <algorithm>

#include "platform/cpu_extensions.hpp"
#include "platform/instruction_set.hpp"

namespace ortkit::platform {
namespace {

// Zero if the kernel does not know the name.
int kernel_number(const char* name) {
  int value = 0;
  std::size_t size = sizeof value;
  return ::sysctlbyname(name, &value, &size, nullptr, 0) == 0 ? value : 0;
}

std::string detect_instruction_set() {
  const auto has = [](const std::string& name) {
    return kernel_number(("hw.optional." + name).c_str()) != 0;
  };
#ifdef __aarch64__
  return with_extensions("aarch64", {{"fp16", has("arm.FEAT_FP16")},
                                     {"dotprod", has("arm.FEAT_DotProd")},
                                     {"i8mm", has("arm.FEAT_I8MM")},
                                     {"bf16", has("arm.FEAT_BF16")},
                                     {"sme", has("arm.FEAT_SME")}});
#else
  return with_extensions("x86_64", {{"avx", has("avx1_0")},
                                    {"avx2", has("avx2_0")},
                                    {"fma", has("fma")},
                                    {"avx512f", has("avx512f")},
                                    {"avx512bw", has("avx512bw")}});
#endif
}

}  // namespace

std::optional<double> cpu_quota(const std::filesystem::path&) { return std::nullopt; }

// Only the performance cores: an operator's threads each get an equal share, and all wait for the slowest.
int usable_cores() {
  const int fast = kernel_number("hw.perflevel0.physicalcpu");
  return std::max(1, fast > 0 ? fast : kernel_number("hw.physicalcpu"));
}

const std::string& instruction_set() {
  static const std::string detected = detect_instruction_set();
  return detected;
}

}  // namespace ortkit::platform
