#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "base/text.hpp"
#include "platform/file.hpp"
#include "platform/posix/flavour.hpp"
#include "platform/system.hpp"

namespace ortkit::platform {

char** process_environment() { return environ; }

bool open_pipe(int (&ends)[2]) { return ::pipe2(ends, O_CLOEXEC) == 0; }

void end_with(pid_t) { ::prctl(PR_SET_PDEATHSIG, SIGKILL); }

// Somebody who starts us as "ld.so --library-path DIR ortkit ..." means that for our own children too.
std::vector<std::string> words_that_start(const std::filesystem::path& program) {
  std::error_code ignored;
  const std::filesystem::path loader = std::filesystem::read_symlink("/proc/self/exe", ignored);
  std::vector<std::string> words;
  if (::getauxval(AT_BASE) == 0 && program == executable_path() && loader != program) {
    const std::string typed = read_text("/proc/self/cmdline").value_or("");
    for (const std::string_view word : text::split(typed, '\0')) {
      if (!words.empty() && std::filesystem::equivalent(word, program, ignored)) break;
      words.emplace_back(words.empty() ? loader.native() : word);
    }
  }
  words.push_back(program.string());
  return words;
}

}  // namespace ortkit::platform
