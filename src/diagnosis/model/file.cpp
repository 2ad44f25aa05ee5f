#include "diagnosis/model/file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <system_error>

#include "base/text.hpp"
#include "diagnosis/model/foreign.hpp"
#include "platform/filesystem.hpp"

namespace ortkit::diagnosis {
namespace {

// Sorted, and no more than a hint needs.
std::vector<std::string> names_in(const fs::path& folder) {
  constexpr std::size_t most = 2000;
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end && names.size() < most;
       entry.increment(error)) {
    names.push_back(text::utf8(entry->path().filename()));
  }
  std::ranges::sort(names);
  return names;
}

std::vector<std::string> models_among(std::vector<std::string> names) {
  std::erase_if(names, [](const std::string& name) { return !text::lower(name).ends_with(".onnx"); });
  return names;
}

void describe_folder(const fs::path& folder, Finding& finding) {
  constexpr std::size_t most_offered = 5;
  finding.summary = fmt::format("'{}' is a folder, not a model file", text::utf8(folder));
  const std::vector<std::string> names = names_in(folder);
  for (const std::string& name : models_among(names)) {
    if (finding.fix.size() == most_offered) break;
    finding.fix.push_back(fmt::format("did you mean '{}'?", text::utf8(folder / text::path(name))));
  }
  if (!finding.fix.empty()) return;
  if (const std::optional<Foreign> foreign = identify_folder(folder, names)) {
    finding.evidence.push_back("it holds " + foreign->what);
    finding.fix = foreign->fix;
  } else {
    finding.fix = {"name the .onnx file itself; this folder has none at its top"};
  }
}

void describe_absence(const fs::path& path, Finding& finding) {
  std::error_code error;
  if (fs::is_symlink(path, error)) {
    finding.evidence.push_back(
        fmt::format("it is a link to '{}', which does not exist", text::utf8(fs::read_symlink(path, error))));
    finding.fix = {"copy or mount the link's target too"};
    return;
  }
  if (path.is_relative()) {
    finding.evidence.push_back(
        fmt::format("the working folder is '{}'", text::utf8(fs::current_path(error))));
  }
  fs::path absent = fs::absolute(path, error);
  while (absent.has_relative_path() && !fs::exists(absent.parent_path(), error))
    absent = absent.parent_path();
  const std::string name = text::utf8(absent.filename());
  finding.evidence.push_back(
      fmt::format("'{}' exists, and has no '{}'", text::utf8(absent.parent_path()), name));

  const std::vector<std::string> names = names_in(absent.parent_path());
  const bool is_the_file = absent.filename() == path.filename();
  finding.fix = text::suggest(name, is_the_file ? models_among(names) : names);
  if (!is_the_file && !finding.fix.empty()) finding.fix.pop_back();  // the list of everything there
  if (finding.fix.empty()) finding.fix = {"check the path, and that the model was downloaded"};
}

}  // namespace

Finding explain_unreadable(const fs::path& path, Finding finding) {
  if (finding.code == Code::limit_exceeded) return finding;
  std::error_code error;
  const fs::file_type type = fs::status(path, error).type();
  if (path.empty()) {
    finding.subject = "the model";
    finding.summary = "the model's path is empty";
    finding.fix = {"name an .onnx file"};
  } else if (type == fs::file_type::directory) {
    describe_folder(path, finding);
  } else if (type == fs::file_type::not_found) {
    describe_absence(path, finding);
  } else {
    finding.fix = {"check that this user may read the file, and enter the folders above it"};
  }
  if (finding.subject.empty()) finding.subject = text::utf8(path);
  return finding;
}

Finding explain_unparsed(std::span<const std::byte> bytes, const fs::path& path, Finding finding) {
  const std::string name = path.empty() ? "the model in memory" : text::utf8(path.filename());
  std::optional<Foreign> foreign = identify_file(text::chars(bytes), path);
  if (finding.code == Code::limit_exceeded && !foreign) {
    finding.summary = fmt::format("cannot read {}: {}", name, finding.summary);
    return finding;
  }
  finding.code = finding.code == Code::limit_exceeded ? Code::model_invalid : finding.code;
  finding.subject = name;
  if (foreign) {
    finding.summary = fmt::format("{} is {}, not an ONNX model", name, foreign->what);
    finding.evidence = std::move(foreign->evidence);
    finding.fix = std::move(foreign->fix);
  } else if (text::chars(bytes).starts_with('\x08')) {  // every exporter writes the IR version first
    constexpr std::string_view general = "the model ";
    if (finding.summary.starts_with(general)) finding.summary.replace(0, general.size() - 1, name);
    if (finding.fix.empty())
      finding.fix = {"download, copy or export it again, and compare its size with the original's"};
  } else {
    finding.evidence.insert(finding.evidence.begin(), finding.summary);
    finding.summary = fmt::format("{} is not an ONNX model, nor any format that ortkit knows", name);
    finding.fix = {"check that it is the right file, and not encrypted or compressed"};
  }
  if (!bytes.empty()) {
    constexpr std::size_t shown = 24;
    finding.evidence.push_back(fmt::format("it has {} bytes, starting with: {}", bytes.size(),
                                           text::printable(text::chars(bytes).substr(0, shown))));
  }
  return finding;
}

}  // namespace ortkit::diagnosis
