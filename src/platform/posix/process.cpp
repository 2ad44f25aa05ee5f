#include "platform/process.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>

#include "platform/posix/descriptor.hpp"
#include "platform/posix/flavour.hpp"

namespace ortkit::platform {
namespace {

struct Pipe {
  Pipe() {
    int ends[2] = {-1, -1};
    if (!open_pipe(ends)) return;
    reader = Descriptor(ends[0]);
    writer = Descriptor(ends[1]);
  }

  Descriptor reader;
  Descriptor writer;
};

std::vector<std::string> environment_with(const std::map<std::string, std::string>& changes) {
  std::vector<std::string> entries;
  for (char** entry = process_environment(); *entry != nullptr; ++entry) {
    if (!changes.contains(std::string(*entry, std::strcspn(*entry, "=")))) entries.emplace_back(*entry);
  }
  for (const auto& [name, value] : changes) entries.push_back(name + "=" + value);
  return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& string : strings) pointers.push_back(string.data());
  pointers.push_back(nullptr);
  return pointers;
}

pid_t start_child(const ChildOptions& options, const Pipe& output, const Pipe& errors) {
  std::vector<std::string> arguments = words_that_start(options.program);
  arguments.insert(arguments.end(), options.arguments.begin(), options.arguments.end());
  std::vector<std::string> environment = environment_with(options.environment);
  const std::vector<char*> argv = pointers_to(arguments);
  const std::vector<char*> envp = pointers_to(environment);
  const pid_t parent = ::getpid();

  const pid_t child = ::fork();
  if (child != 0) return child;
  // Only async-signal-safe calls from here: other threads' locks came along with the fork.
  end_with(parent);
  if (::getppid() != parent) ::_exit(127);
  ::dup2(output.writer.get(), STDOUT_FILENO);
  if (options.capture_errors) ::dup2(errors.writer.get(), STDERR_FILENO);
  ::execve(argv[0], argv.data(), envp.data());
  ::_exit(127);
}

// Takes what is ready on the pipes, waiting up to `milliseconds` for it. A pipe that has ended is closed.
bool drain(const std::array<std::pair<Descriptor*, std::string*>, 2>& pipes, int milliseconds) {
  std::array<pollfd, 2> watched{};
  for (std::size_t i = 0; i < pipes.size(); ++i) watched[i] = {pipes[i].first->get(), POLLIN, 0};
  if (::poll(watched.data(), watched.size(), milliseconds) <= 0) return false;
  for (std::size_t i = 0; i < pipes.size(); ++i) {
    if (watched[i].revents != 0 && read_some(watched[i].fd, *pipes[i].second) <= 0)
      *pipes[i].first = Descriptor();
  }
  return true;
}

void record_end(int status, ChildResult& result) {
  if (WIFEXITED(status)) {
    result.status = WEXITSTATUS(status);
    result.cause = fmt::format("exit status {}", result.status);
    return;
  }
  result.status = WTERMSIG(status);
  result.cause = fmt::format("signal {} ({})", result.status, ::strsignal(result.status));
  if (result.end == ChildResult::End::timed_out) return;
  const bool asked = result.status == SIGINT || result.status == SIGTERM || result.status == SIGHUP;
  result.end = asked ? ChildResult::End::interrupted : ChildResult::End::crashed;
}

}  // namespace

ChildResult run_child(const ChildOptions& options) {
  ChildResult result;
  Pipe output;
  Pipe errors;
  const auto started = std::chrono::steady_clock::now();
  const pid_t child = output.reader && errors.reader ? start_child(options, output, errors) : -1;
  if (child < 0) {
    result.status = 127;
    result.cause = last_error();
    return result;
  }
  output.writer = Descriptor();
  errors.writer = Descriptor();
  if (!options.capture_errors) errors.reader = Descriptor();

  // The child's end decides, not the pipes': a grandchild may hold those open.
  const std::array pipes{std::pair(&output.reader, &result.output),
                         std::pair(&errors.reader, &result.errors)};
  int status = 0;
  while (::waitpid(child, &status, WNOHANG) == 0) {
    drain(pipes, output.reader || errors.reader ? 20 : 1);
    if (options.limit && std::chrono::steady_clock::now() - started > *options.limit) {
      result.end = ChildResult::End::timed_out;
      ::kill(child, SIGKILL);
    }
  }
  while (drain(pipes, 0)) {
  }
  if (WIFEXITED(status)) result.end = ChildResult::End::exited;
  record_end(status, result);
  return result;
}

}  // namespace ortkit::platform
