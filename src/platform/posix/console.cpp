#include "platform/console.hpp"

#include <fcntl.h>

#include <csignal>

#include "base/text.hpp"
#include "platform/posix/descriptor.hpp"

namespace ortkit::platform {
namespace {

int output_descriptor = STDOUT_FILENO;

}  // namespace

bool is_terminal(Stream stream) {
  const int descriptors[] = {STDIN_FILENO, output_descriptor, STDERR_FILENO};
  return ::isatty(descriptors[static_cast<int>(stream)]) == 1;
}

void reserve_output() {
  output_descriptor = ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  // The next file to be opened would take the number of a closed stream, and with it every message.
  if (::fcntl(STDERR_FILENO, F_GETFD) < 0) {
    const int nowhere = ::open("/dev/null", O_RDWR);
    if (nowhere != STDERR_FILENO) ::dup2(nowhere, STDERR_FILENO);
  }
  ::dup2(STDERR_FILENO, STDOUT_FILENO);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);  // a parent that ignores it would leave us without our children's statuses
}

bool write_output(std::string_view text) { return write_all(output_descriptor, text::bytes(text)); }

void write_errors(std::string_view text) { write_all(STDERR_FILENO, text::bytes(text)); }

}  // namespace ortkit::platform
