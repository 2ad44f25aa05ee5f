#include "platform/instruction_set.hpp"

#include <array>

#include "platform/windows/win32.hpp"

#if defined(_MSC_VER)
#include <intrin.h>
#endif

namespace ortkit::platform {
namespace {

std::string detect_instruction_set() {
  std::string words;
  const auto add = [&](const char* name, bool present) { words += present ? std::string(" ") + name : ""; };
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
  add("avx", avx);
  add("avx2", avx && bit(extended[1], 5));
  add("fma", avx && bit(basic[2], 12));
  add("avx512f", avx512);
  add("avx512bw", avx512 && bit(extended[1], 30));
  add("avx512vnni", avx512 && bit(extended[2], 11));
  return "x86_64" + words;
#elif defined(__x86_64__)
  add("avx", __builtin_cpu_supports("avx"));
  add("avx2", __builtin_cpu_supports("avx2"));
  add("fma", __builtin_cpu_supports("fma"));
  add("avx512f", __builtin_cpu_supports("avx512f"));
  add("avx512bw", __builtin_cpu_supports("avx512bw"));
  add("avx512vnni", __builtin_cpu_supports("avx512vnni"));
  return "x86_64" + words;
#else
  add("dotprod", ::IsProcessorFeaturePresent(43));  // PF_ARM_V82_DP_INSTRUCTIONS_AVAILABLE
  return "aarch64" + words;
#endif
}

}  // namespace

const std::string& instruction_set() {
  static const std::string detected = detect_instruction_set();
  return detected;
}

}  // namespace ortkit::platform
