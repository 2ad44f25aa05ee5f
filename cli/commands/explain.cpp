#include "ortkit/explain.hpp"

#include <cerrno>
#include <fstream>
#include <iostream>
#include <system_error>

#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "platform/file.hpp"
#include "platform/filesystem.hpp"

namespace ortkit::cli {
namespace {

class Explain : public Command {
 public:
  About about() const override {
    return {.name = "explain",
            .summary = "Find the root cause in an error log from any program",
            .examples = "  ortkit explain server.log\n  python app.py 2>&1 | ortkit explain",
            .position = 90,
            .supervised = false};
  }

  void declare(Arguments& arguments) override {
    arguments.option("file", "FILE", file_, "The log. Standard input is read without it, or with -");
  }

  void run(const Common& common, Report& report) override {
    report.findings = !file_ || *file_ == "-" ? from_input(common) : from_file(*file_);
    report.status = report.findings.empty() ? 1 : 0;
    report.text = render(report.findings);
    if (!report.findings.empty()) return;
    report.line("Nothing in this log was recognised as a failure.");
    report.line(
        "If the program did fail, give its whole output, standard error included: the cause is often");
    report.line("logged before the exception. `ortkit doctor` checks the machine itself.");
  }

 private:
  static std::vector<Finding> from_input(const Common& common) {
    if (platform::is_terminal(platform::Stream::input) && !common.json) {
      note("paste the log, then end it with Ctrl-D (on Windows, Ctrl-Z and Enter)");
    }
    return explain(std::cin);
  }

  static std::vector<Finding> from_file(const std::filesystem::path& path) {
    std::error_code ignored;
    const bool is_folder = fs::is_directory(path, ignored);
    // /dev/zero would take a minute to reach the limit.
    if (fs::status(path, ignored).type() == fs::file_type::character)
      return explain(text::chars(platform::FileBytes(path).bytes()));
    std::ifstream stream(platform::system_path(path), std::ios::binary);
    if (stream && !is_folder) return explain(stream);
    const std::string reason = is_folder ? "it is a folder" : std::generic_category().message(errno);
    throw Error({.code = Code::file_invalid,
                 .subject = text::utf8(path),
                 .summary = fmt::format("cannot read the log '{}': {}", text::utf8(path), reason),
                 .fix = {"name a file that holds the log, or pipe its text to `ortkit explain`"}});
  }

  std::optional<std::filesystem::path> file_;
};

const Registered<Explain> explain_command;

}  // namespace
}  // namespace ortkit::cli
