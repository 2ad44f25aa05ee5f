#include "platform/process.hpp"

#include <gmock/gmock.h>

#include <condition_variable>
#include <mutex>
#include <random>
#include <thread>

#include "base/text.hpp"
#include "platform/command_line.hpp"
#include "platform/console.hpp"
#include "platform/file.hpp"
#include "platform/filesystem.hpp"
#include "platform/scratch.hpp"
#include "platform/system.hpp"
#include "platform/windows.hpp"
#include "platform/windows/arguments.hpp"
#include "platform/windows/spawn.hpp"
#include "support/paths.hpp"

// It needs windows.h first.
#include <shellapi.h>

namespace ortkit::test {
namespace {

using End = platform::ChildResult::End;

platform::ChildResult child_that(const std::string& act, platform::ChildOptions options = {}) {
  options.program = platform::executable_path();
  options.environment["ORTKIT_TEST_ACT"] = act;
  return platform::run_child(options);
}

// This program is its own child.
[[maybe_unused]] const bool acted = [] {
  const std::string act = platform::get_env("ORTKIT_TEST_ACT").value_or("");
  if (act.empty()) return false;
  platform::windows::prepare_program();
  const std::vector<std::string> words = platform::command_line();
  if (act == "echoes") platform::write_output(text::join(words, "|"));
  if (act == "writes") {
    platform::write_output(std::string(3'000'000, '\n'));
    platform::write_errors(platform::get_env("word").value_or("unset"));
    platform::windows::end_program(3);
  }
  if (act == "raises") ::RaiseException(text::parse<DWORD>(words.at(0)).value_or(0), 0, 0, nullptr);
  if (act == "is interrupted") platform::windows::end_program(static_cast<int>(CONTROL_C_EXIT));
  if (act == "aborts") std::abort();
  if (act == "hangs") ::Sleep(INFINITE);
  if (act == "has a child that hangs") child_that("hangs");
  if (act == "dies at work") {
    const platform::ScratchFolder work(text::path(words.at(0)), platform::ScratchFolder::Cleaner::watcher);
    platform::write_file(work.path() / "half", {});
    platform::windows::end_program(9);
  }
  platform::windows::end_program(0);
}();

std::vector<std::string> split_by_windows(const std::string& line) {
  int count = 0;
  wchar_t** words = ::CommandLineToArgvW(platform::wide(line).c_str(), &count);
  std::vector<std::string> result;
  for (const wchar_t* word : std::span(words, count)) result.push_back(platform::narrow(word));
  ::LocalFree(static_cast<void*>(words));
  return result;
}

TEST(WindowsArguments, SurviveWindowsOwnSplitAndOurs) {
  std::mt19937 random(1);
  const std::string pieces[] = {"\\", "\"", " ", "\t", "a", "文", "😀", "%", "\n"};
  for (int round = 0; round < 2000; ++round) {
    std::vector<std::string> words{R"(C:\a folder\program.exe)", "", "", ""};
    for (int i = 0; i < 9; ++i) words[1 + random() % 3] += pieces[random() % std::size(pieces)];
    const std::string line = platform::join_command_line(words);
    ASSERT_EQ(split_by_windows(line), words) << line;
    ASSERT_EQ(platform::split_command_line(line), words) << line;
  }
}

TEST(WindowsArguments, InAdviceSurviveCmd) {
  for (const std::string word :
       {R"(C:\a b\)", "a&b|c>d^", "%OS%", R"(a\%OS%\b)", R"(say "x" & y)", "(x),y;z"}) {
    const platform::Pipe output;
    const std::string command =
        '"' + text::utf8(platform::executable_path()) + "\" " + text::shell_word(word);
    const platform::Handle cmd = platform::spawn({.program = platform::windows::folder() / "System32/cmd.exe",
                                                  .command_line = "cmd /d /s /c \"" + command + '"',
                                                  .environment = {{"ORTKIT_TEST_ACT", "echoes"}},
                                                  .streams = {nullptr, output.writer.get()}});
    ::WaitForSingleObject(cmd.get(), INFINITE);
    std::string said(100, '\0');
    DWORD count = 0;
    ::PeekNamedPipe(output.reader.get(), said.data(), 100, &count, nullptr, nullptr);
    EXPECT_EQ(said.substr(0, count), word) << command;
  }
}

TEST(WindowsChild, GetsItsArguments) {
  EXPECT_EQ(child_that("echoes", {.arguments = {"中文 目录\\", "", "\"*\""}}).output, "中文 目录\\||\"*\"");
}

TEST(WindowsChild, GivesItsStatusAndTheBytesThatItWrote) {
  const ScopedEnv overridden("word", "ours");
  const platform::ChildResult child =
      child_that("writes", {.environment = {{"WORD", "词 😀"}}, .capture_errors = true});
  EXPECT_EQ(child.end, End::exited);
  EXPECT_EQ(child.status, 3);
  EXPECT_TRUE(child.output == std::string(3'000'000, '\n')) << child.output.size();
  EXPECT_EQ(child.errors, "词 😀");
}

TEST(WindowsChild, HasItsCrashNamed) {
  const auto raising = [](DWORD code) { return child_that("raises", {.arguments = {std::to_string(code)}}); };
  const platform::ChildResult child = raising(0xC0000005);
  EXPECT_EQ(child.end, End::crashed);
  EXPECT_EQ(child.cause, "exception 0xC0000005 (access violation)");
  EXPECT_EQ(child_that("is interrupted").end, End::interrupted);
  EXPECT_EQ(child_that("aborts").cause, "exception 0x40000015 (abort)");
}

TEST(WindowsChild, IsStoppedAtItsLimit) {
  EXPECT_EQ(child_that("has a child that hangs", {.limit = std::chrono::seconds(1)}).end, End::timed_out);
}

TEST(WindowsChild, ThatCannotStartExitsWith127) {
  EXPECT_EQ(platform::run_child({.program = "C:/no/such/program.exe"}).status, 127);
}

TEST(WindowsChild, ThatDiesLeavesNoScratchFolder) {
  const Scratch scratch;
  const fs::path parent = scratch / "中文 & (more)";
  fs::create_directories(parent);
  ASSERT_EQ(child_that("dies at work", {.arguments = {text::utf8(parent)}}).status, 9);
  std::error_code error;
  for (int wait = 0; wait < 600 && !fs::is_empty(parent, error); ++wait) ::Sleep(100);
  EXPECT_TRUE(fs::is_empty(parent, error));
}

// cmake/windows.cmake says why this could hang.
TEST(WindowsThreads, WakeWhenAskedToStop) {
  int woken = 0;
  for (int round = 0; round < 300; ++round) {
    const std::jthread waiter([&](const std::stop_token& stop) {
      std::mutex mutex;
      std::unique_lock lock(mutex);
      std::condition_variable_any().wait(lock, stop, [] { return false; });
      ++woken;
    });
    std::this_thread::yield();
  }
  EXPECT_EQ(woken, 300);
}

TEST(WindowsEnvironment, TellsEmptyFromUnsetAndHoldsAnyText) {
  const std::string lengthy = std::string(5000, 'x') + "中😀";
  for (const auto& value : std::vector<std::optional<std::string>>{"", lengthy, std::nullopt}) {
    const ScopedEnv variable("ORTKIT_TEST_词", value);
    EXPECT_EQ(platform::get_env("ortkit_test_词"), value);
  }
  const ScopedEnv list("ORTKIT_TEST_LIST", R"(C:\a;;"D:\b c")");
  EXPECT_THAT(platform::env_paths("ORTKIT_TEST_LIST"), testing::ElementsAre(R"(C:\a)", R"(D:\b c)"));
}

}  // namespace
}  // namespace ortkit::test
