#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "ortkit/error.hpp"
#include "ortkit/export.hpp"
#include "ortkit/options.hpp"

namespace ortkit {

/// What a look at the machine's files shows. No findings does not prove that a load will work: only a load
/// does.
struct Diagnosis {
  std::vector<Finding> findings{};   ///< Every fault, root cause first.
  std::vector<std::string> notes{};  ///< What was assumed, or could not be checked.
  /// The libraries that a session would open by their full paths, because the loader would not find them.
  std::vector<std::filesystem::path> preloaded{};
};

/// What stands between this process and a session on `backend`, with the `runtime`, `search` and `preload` of
/// `options`. It loads no library and starts no process, so no broken install can crash it. Any thread may
/// call it.
ORTKIT_API Diagnosis diagnose(const Backend& backend, const SessionOptions& options = {});

/// The same for any ELF, PE or Mach-O library or program, as its own platform would load it in a new process.
/// `search` holds folders that count as the start of the loader's path.
ORTKIT_API Diagnosis diagnose_library(const std::filesystem::path& file,
                                      const std::vector<std::filesystem::path>& search = {});

}  // namespace ortkit
