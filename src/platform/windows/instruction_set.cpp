#include "platform/instruction_set.hpp"

#include <array>

#include "platform/cpu_extensions.hpp"
#include "platform/windows/win32.hpp"

#if defined(_MSC_VER)
#include <intrin.h>
#endif

namespace ortkit::platform {
namespace {

std::string detect_instruction_set() {
#if defined(_MSC_VER) && defined(_M_X64)
  std::array<int, 4> basic{};
  std::array<int, 4> extended{};
  __cpuid(basic.data(), 0);
  if (basic[0] >= 7) __cpuidex(extended.data(), 7, 0);
  __cpuid(basic.data(), 1);
  const auto bit = [](int word, int index) { return (word >> index & 1) != 0; };
  // An extension counts only if the system saves its registers.
  const unsigned long long saved = bit(basic[2], 27) ? _xgetbv(0) : 0;
  const bool avx = (saved & 0x6) == 0x6 && bit(basic[2], 28);
  const bool avx512 = (saved & 0xe6) == 0xe6 && bit(extended[1], 16);
  return with_extensions("x86_64", {{"avx", avx},
                                    {"avx2", avx && bit(extended[1], 5)},
                                    {"fma", avx && bit(basic[2], 12)},
                                    {"avx512f", avx512},
                                    {"avx512bw", avx512 && bit(extended[1], 30)},
                                    {"avx512vnni", avx512 && bit(extended[2], 11)}});
#elif defined(__x86_64__)
  return x86_instruction_set();
#else
  constexpr DWORD dot_product = 43;  // PF_ARM_V82_DP_INSTRUCTIONS_AVAILABLE
  return with_extensions("aarch64", {{"dotprod", ::IsProcessorFeaturePresent(dot_product) != 0}});
#endif
}

}  // namespace

const std::string& instruction_set() {
  static const std::string detected = detect_instruction_set();
  return detected;
}

}  // namespace ortkit::platform
