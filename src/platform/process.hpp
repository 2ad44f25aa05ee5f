#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace ortkit::platform {

struct ChildOptions {
  std::filesystem::path program{};  ///< A path: no search is made, and no shell is involved.
  std::vector<std::string> arguments{};
  std::map<std::string, std::string> environment{};      ///< On top of this process's.
  std::optional<std::chrono::duration<double>> limit{};  ///< Past it, the child is killed.
  bool capture_errors = false;                           ///< Otherwise it shares our standard error.
};

struct ChildResult {
  enum class End { exited, crashed, interrupted, timed_out };

  End end = End::exited;
  int status = 0;     ///< The exit status, or the signal's number.
  std::string cause;  ///< For people, such as "signal 11 (Segmentation fault)".
  std::string output;
  std::string errors;

  bool ok() const { return end == End::exited && status == 0; }
};

/// Runs a program to its end. It shares our standard input, and does not outlive this process. One that
/// cannot be started exits with 127.
ChildResult run_child(const ChildOptions& options);

}  // namespace ortkit::platform
