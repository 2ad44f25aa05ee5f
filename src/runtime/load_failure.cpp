#include "runtime/load_failure.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace ortkit::runtime {

Finding load_failure(const std::filesystem::path& path, const platform::Library& library) {
  Finding finding{.code = Code::library_invalid,
                  .subject = text::utf8(path.filename()),
                  .summary = fmt::format("'{}' cannot be loaded", text::utf8(path)),
                  .evidence = {library.error()}};
  const std::string look = "see what it needs: ortkit doctor --library " + text::shell_word(text::utf8(path));
  switch (library.error_number()) {
    case 126:
      finding.code = Code::library_missing;
      finding.summary += ": a DLL that it needs was not found";
      finding.fix = {look};
      break;
    case 127:
      finding.code = Code::library_mixed;
      finding.summary += ": a DLL that it needs lacks a function";
      finding.fix = {look};
      break;
    case 193:
      finding.summary += ": it, or a DLL that it needs, is damaged or for another processor";
      finding.fix = {look};
      break;
    case failed_to_start:
      finding.summary += ": its start-up code, or that of a DLL that it needs, failed";
      finding.fix = {
          "an old Visual C++ runtime is the usual cause: winget install Microsoft.VCRedist.2015+.x64",
          "otherwise install it again, and check that no antivirus blocks it"};
      break;
    default:
      break;
  }
  return finding;
}

}  // namespace ortkit::runtime
