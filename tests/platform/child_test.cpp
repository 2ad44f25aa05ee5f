#include <gtest/gtest.h>

#include "platform/process.hpp"

namespace ortkit::test {
namespace {

using End = platform::ChildResult::End;

platform::ChildResult shell(const std::string& script, platform::ChildOptions options = {}) {
  options.program = "/bin/sh";
  options.arguments = {"-c", script};
  return platform::run_child(options);
}

TEST(ChildProcess, GivesItsStatusAndAllThatItWrote) {
  const platform::ChildResult child = shell("head -c 200000 /dev/zero; printf %s \"$WORD\" >&2; exit 3",
                                            {.environment = {{"WORD", "a b"}}, .capture_errors = true});
  EXPECT_EQ(child.end, End::exited);
  EXPECT_EQ(child.status, 3);
  EXPECT_EQ(child.output.size(), 200000U);
  EXPECT_EQ(child.errors, "a b");
}

TEST(ChildProcess, TellsACrashFromAnInterruptionAndATimeout) {
  EXPECT_EQ(shell("kill -KILL $$").end, End::crashed);
  EXPECT_EQ(shell("kill -TERM $$").end, End::interrupted);
  EXPECT_EQ(shell("exec sleep 600", {.limit = std::chrono::milliseconds(20)}).end, End::timed_out);
}

TEST(ChildProcess, ThatCannotStartExitsWith127) {
  EXPECT_EQ(platform::run_child({.program = "/no/such/program"}).status, 127);
}

}  // namespace
}  // namespace ortkit::test
