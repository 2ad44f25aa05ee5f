#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "cli/arguments.hpp"
#include "cli/report.hpp"

namespace ortkit::cli {

/// What every command takes.
struct Common {
  bool json = false;
  std::optional<double> timeout;
};

/// One of the command's verbs. Each lives in a file of commands/, and enters itself with `Registered`.
class Command {
 public:
  struct About {
    std::string name;
    std::string summary;
    std::string examples;  ///< Shown at the end of its --help.
    int position = 0;      ///< In the list of commands.
    /// It runs in a child process, so that a crash or a hang inside ONNX Runtime becomes a finding.
    bool supervised = true;
  };

  virtual ~Command() = default;
  virtual About about() const = 0;
  virtual void declare(Arguments& arguments) = 0;
  /// Fills in the report. If it throws `Error`, the findings join what is there by then.
  virtual void run(const Common& common, Report& report) = 0;
};

inline std::vector<std::unique_ptr<Command>>& commands() {
  static std::vector<std::unique_ptr<Command>> all;
  return all;
}

template <class Verb>
struct Registered {
  Registered() { commands().push_back(std::make_unique<Verb>()); }
};

}  // namespace ortkit::cli
