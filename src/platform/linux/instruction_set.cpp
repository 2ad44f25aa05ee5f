#include "platform/instruction_set.hpp"

#include <sys/auxv.h>

#include "platform/cpu_extensions.hpp"

namespace ortkit::platform {
namespace {

std::string detect_instruction_set() {
#if defined(__x86_64__)
  return x86_instruction_set();
#elif defined(__aarch64__)
  // The bits are the kernel's ABI, but older C libraries have no names for them.
  const unsigned long first = ::getauxval(AT_HWCAP);
  const unsigned long second = ::getauxval(26);  // AT_HWCAP2
  return with_extensions("aarch64", {{"fp16", (first >> 10 & 1) != 0},
                                     {"dotprod", (first >> 20 & 1) != 0},
                                     {"sve", (first >> 22 & 1) != 0},
                                     {"i8mm", (second >> 13 & 1) != 0},
                                     {"bf16", (second >> 14 & 1) != 0}});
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
