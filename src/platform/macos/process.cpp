#include <crt_externs.h>
#include <fcntl.h>
#include <sys/event.h>
#include <unistd.h>

#include <csignal>

#include "platform/command_line.hpp"
#include "platform/posix/flavour.hpp"

namespace ortkit::platform {

// A shared library cannot name `environ` here.
char** process_environment() { return *::_NSGetEnviron(); }

std::vector<std::string> command_line() {
  char** const words = *::_NSGetArgv();
  const int count = *::_NSGetArgc();
  return count < 1 ? std::vector<std::string>() : std::vector<std::string>(words + 1, words + count);
}

bool open_pipe(int (&ends)[2]) {
  if (::pipe(ends) != 0) return false;
  for (const int end : ends) ::fcntl(end, F_SETFD, FD_CLOEXEC);
  return true;
}

// macOS has no signal for a parent's end, so a further process waits for the first of the two to go.
void end_with(pid_t parent) {
  const pid_t child = ::getpid();
  if (::fork() != 0) return;
  constexpr int most_descriptors = 4096;
  for (int descriptor = 0; descriptor < most_descriptors; ++descriptor) ::close(descriptor);
  const int queue = ::kqueue();
  if (queue < 0) ::_exit(0);
  struct kevent events[2];
  EV_SET(&events[0], parent, EVFILT_PROC, EV_ADD, NOTE_EXIT, 0, nullptr);
  EV_SET(&events[1], child, EVFILT_PROC, EV_ADD, NOTE_EXIT, 0, nullptr);
  // One that has gone already comes back at once, as an event with an error.
  struct kevent first{};
  const bool parent_ended =
      ::kevent(queue, events, 2, &first, 1, nullptr) == 1 && first.ident == static_cast<uintptr_t>(parent);
  if (parent_ended && ::getppid() == child) ::kill(child, SIGKILL);
  ::_exit(0);
}

std::vector<std::string> words_that_start(const std::filesystem::path& program) { return {program.native()}; }

}  // namespace ortkit::platform
