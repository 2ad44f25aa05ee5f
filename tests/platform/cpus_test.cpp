#include "platform/cpus.hpp"

#include <gmock/gmock.h>

#include "platform/instruction_set.hpp"
#include "support/paths.hpp"

namespace ortkit::test {
namespace {

TEST(InstructionSet, HasOnlyTheWordsThatCompiledModelsHaveAlwaysRecorded) {
  EXPECT_THAT(platform::instruction_set(),
              testing::MatchesRegex("x86_64( avx)?( avx2)?( fma)?( avx512f)?( avx512bw)?( avx512vnni)?|"
                                    "aarch64( fp16)?( dotprod)?( sve)?( i8mm)?( bf16)?"));
}

class CpuQuota : public testing::Test {
 protected:
  void member_of(std::string_view groups) const { root_.write("proc/self/cgroup", groups); }
  void stage(const std::string& file, std::string_view content) const {
    root_.write("sys/fs/cgroup/" + file, content);
  }
  std::optional<double> quota() const { return platform::cpu_quota(root_.path()); }

  Scratch root_;
};

TEST_F(CpuQuota, IsAbsentWithoutALimit) {
  EXPECT_EQ(quota(), std::nullopt);
  member_of("0::/\n3:cpu:/\n");
  stage("cpu.max", "max 100000\n");
  stage("cpu/cpu.cfs_quota_us", "-1\n");
  stage("cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(quota(), std::nullopt);
  stage("cpu.max", "100000 0\n");
  EXPECT_EQ(quota(), std::nullopt);
}

TEST_F(CpuQuota, IsTheTightestAmongAGroupAndItsParents) {
  member_of("0::/pods/ours\n");
  stage("pods/ours/cpu.max", "400000 100000\n");
  stage("pods/theirs/cpu.max", "10000 100000\n");
  EXPECT_EQ(quota(), 4.0);
  stage("pods/cpu.max", "150000 100000\n");
  EXPECT_EQ(quota(), 1.5);
}

TEST_F(CpuQuota, IsFoundInAContainerThatMountsOnlyItsOwnVersion1Group) {
  stage("cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  stage("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  std::filesystem::create_directory_symlink("cpu,cpuacct", root_ / "sys/fs/cgroup/cpu");
  for (const char* groups : {"5:cpuset:/docker/1f\n4:cpu,cpuacct:/docker/1f\n", "4:cpuacct,cpu:/\n"}) {
    member_of(groups);
    EXPECT_EQ(quota(), 0.5) << groups;
  }
}

TEST_F(CpuQuota, IsFoundInAGroupWithColonsInItsName) {
  member_of("0::/pod.slice:cri-containerd:1f\n");
  stage("pod.slice:cri-containerd:1f/cpu.max", "300000 100000\n");
  EXPECT_EQ(quota(), 3.0);
}

}  // namespace
}  // namespace ortkit::test
