#include "platform/cpus.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <set>
#include <thread>

#include "base/text.hpp"
#include "platform/file.hpp"

namespace ortkit::platform {
namespace {

// Hardware threads of one core count once: they share its vector units, which is what a model waits for.
int allowed_cores() {
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) != 0)
    return static_cast<int>(std::thread::hardware_concurrency());
  std::set<std::string> cores;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET(cpu, &allowed)) continue;
    const std::string siblings =
        fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu);
    cores.insert(read_text(siblings).value_or(siblings));
  }
  return static_cast<int>(cores.size());
}

std::optional<double> quota_of_group(const std::filesystem::path& group) {
  const auto read = [&](const char* name) {
    return std::string(text::trim(read_text(group / name).value_or("")));
  };
  std::string both = read("cpu.max");  // version 2: "50000 100000", or "max 100000"
  if (both.empty()) both = read("cpu.cfs_quota_us") + " " + read("cpu.cfs_period_us");
  const auto fields = text::split(both, ' ');
  const auto quota = text::parse<long long>(fields.front()).value_or(0);
  const auto period = text::parse<long long>(fields.back()).value_or(0);
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<double>(quota) / static_cast<double>(period);
}

}  // namespace

std::optional<double> cpu_quota(const std::filesystem::path& root) {
  std::optional<double> tightest;
  const std::string groups = read_text(root / "proc/self/cgroup").value_or("");
  for (const std::string_view line : text::split(groups, '\n')) {
    const auto fields = text::split(line, ':');  // number, controllers (none in version 2), path
    if (fields.size() < 3) continue;
    if (!fields[1].empty() && std::ranges::count(text::split(fields[1], ','), "cpu") == 0) continue;
    // Version 1 has a link of this name, in whichever order the mount's own name lists its controllers.
    const std::filesystem::path mount = root / "sys/fs/cgroup" / (fields[1].empty() ? "" : "cpu");
    const std::string_view path = line.substr(fields[0].size() + fields[1].size() + 2);  // may hold colons
    // A parent's limit binds too, and inside a container only the top of the path is mounted.
    for (auto group = std::filesystem::path(path).relative_path();; group = group.parent_path()) {
      if (const auto quota = quota_of_group(mount / group))
        tightest = std::min(*quota, tightest.value_or(*quota));
      if (group.empty()) break;
    }
  }
  return tightest;
}

int usable_cores() {
  const int cores = allowed_cores();
  // Rounded down: a pool that overdraws its quota is stopped whole until the next period.
  return std::max(1, static_cast<int>(std::min<double>(cores, cpu_quota().value_or(cores))));
}

}  // namespace ortkit::platform
