#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "base/exception.hpp"
#include "cli/parser.hpp"
#include "cli/session_arguments.hpp"
#include "cli/supervisor.hpp"
#include "platform/console.hpp"

namespace ortkit::cli {
namespace {

int execute(const std::vector<std::string>& words) {
  platform::reserve_output();
  const bool supervised = enter_if_supervised();
  Common common;
  common.json = std::ranges::count(words, "--json") > 0;  // known before parsing, for usage errors
  Report report;
  try {
    if (Command* command = parse(words, common, report)) {
      if (!supervised && (command->about().supervised || common.timeout)) return supervise(words, common);
      command->run(common, report);
      end_traces();
    }
  } catch (const std::exception&) {
    report.add(current_error());
  }
  const int status = report.print(common.json);
  announce_end();
  return status;
}

}  // namespace
}  // namespace ortkit::cli

int main(int argc, char** argv) {
  const int status = ortkit::cli::execute({argv + 1, argv + argc});
  // Destructors of globals are skipped: some ONNX Runtime versions crash in them after a backend failed.
  std::fflush(nullptr);
  std::_Exit(status);
}
