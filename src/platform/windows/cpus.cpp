#include "platform/cpus.hpp"

#include <algorithm>
#include <vector>

#include "platform/windows/win32.hpp"

namespace ortkit::platform {
namespace {

// Hardware threads of one core count once. This is the process's own group of up to 64 of them, which is
// where its threads start.
int allowed_cores() {
  DWORD size = 0;
  ::GetLogicalProcessorInformation(nullptr, &size);
  std::vector<SYSTEM_LOGICAL_PROCESSOR_INFORMATION> parts(size /
                                                          sizeof(SYSTEM_LOGICAL_PROCESSOR_INFORMATION));
  if (!::GetLogicalProcessorInformation(parts.data(), &size))
    return static_cast<int>(::GetActiveProcessorCount(ALL_PROCESSOR_GROUPS));
  DWORD_PTR allowed = 0;
  DWORD_PTR all = 0;
  // The mask is zero for a process that spans groups.
  if (!::GetProcessAffinityMask(::GetCurrentProcess(), &allowed, &all) || allowed == 0)
    allowed = ~DWORD_PTR{0};
  return static_cast<int>(std::ranges::count_if(parts, [&](const auto& part) {
    return part.Relationship == RelationProcessorCore && (part.ProcessorMask & allowed) != 0;
  }));
}

}  // namespace

// A container's limit is a hard cap on its job, in ten-thousandths of the machine.
std::optional<double> cpu_quota(const std::filesystem::path& /*root*/) {
  JOBOBJECT_CPU_RATE_CONTROL_INFORMATION rate{};
  constexpr DWORD capped = JOB_OBJECT_CPU_RATE_CONTROL_ENABLE | JOB_OBJECT_CPU_RATE_CONTROL_HARD_CAP;
  if (!::QueryInformationJobObject(nullptr, JobObjectCpuRateControlInformation, &rate, sizeof rate,
                                   nullptr) ||
      (rate.ControlFlags & capped) != capped) {
    return std::nullopt;
  }
  return rate.CpuRate * ::GetActiveProcessorCount(ALL_PROCESSOR_GROUPS) / 10000.0;
}

int usable_cores() {
  const int cores = allowed_cores();
  return std::max(1, static_cast<int>(std::min<double>(cores, cpu_quota().value_or(cores))));
}

}  // namespace ortkit::platform
