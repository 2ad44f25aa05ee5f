#include "tools/verify/test_data.hpp"

#include <fmt/format.h>

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <system_error>

#include "base/text.hpp"
#include "ortkit/error.hpp"
#include "platform/filesystem.hpp"

namespace ortkit::tools {
namespace {

using NumberedFiles = std::map<std::size_t, std::filesystem::path>;

// The files named ROLE_N, with any extension.
NumberedFiles numbered_files(const std::filesystem::path& folder, const std::string& role) {
  NumberedFiles files;
  for (const std::filesystem::path& file : list_folder(folder)) {
    const std::string stem = text::utf8(file.stem());
    if (!stem.starts_with(role + '_')) continue;
    const auto number = text::parse<std::size_t>(stem.substr(role.size() + 1));
    if (!number) continue;
    if (const auto [first, added] = files.emplace(*number, file); !added) {
      throw Error({.code = Code::file_invalid,
                   .subject = text::utf8(file),
                   .summary = fmt::format("both '{}' and '{}' stand for {} {}", text::utf8(first->second),
                                          text::utf8(file), role, *number)});
    }
  }
  return files;
}

NumberedFiles files_for(const std::filesystem::path& folder, const std::string& role, std::size_t count) {
  NumberedFiles files = numbered_files(folder, role);
  if (const auto extra = files.lower_bound(count); extra != files.end()) {
    throw Error({.code = Code::input_mismatch,
                 .subject = text::utf8(extra->second),
                 .summary = fmt::format("the data has '{}', but the model has {} {}{}",
                                        text::utf8(extra->second), count, role, count == 1 ? "" : "s"),
                 .fix = {"check that the data was made for this model"}});
  }
  return files;
}

[[noreturn]] void no_outputs_in(const std::filesystem::path& folder) {
  throw Error(
      {.code = Code::file_invalid,
       .subject = text::utf8(folder),
       .summary =
           fmt::format("'{}' holds no output_N.pb, so there is nothing to compare with", text::utf8(folder)),
       .fix = {"name a folder of input_N.pb and output_N.pb files, or one of test_data_set_N folders"}});
}

}  // namespace

std::vector<std::filesystem::path> find_data_sets(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> sets = list_folder(folder);
  std::erase_if(sets, [](const std::filesystem::path& entry) {
    std::error_code ignored;
    return !text::utf8(entry.filename()).starts_with("test_data_set") || !fs::is_directory(entry, ignored);
  });
  if (!numbered_files(folder, "output").empty()) sets.insert(sets.begin(), folder);
  if (sets.empty()) no_outputs_in(folder);
  return sets;
}

DataSet read_data_set(const std::filesystem::path& folder, std::span<const ValueSpec> inputs,
                      std::span<const ValueSpec> outputs, const Notes& note) {
  DataSet set;
  const NumberedFiles given = files_for(folder, "input", inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (const auto file = given.find(i); file != given.end()) {
      set.inputs.add(inputs[i].name, read_input(file->second, inputs[i], note));
    } else if (!inputs[i].optional) {
      throw Error({.code = Code::input_mismatch,
                   .subject = inputs[i].name,
                   .summary = fmt::format("'{}' has no input_{}.pb for input '{}'", text::utf8(folder), i,
                                          inputs[i].name)});
    }
  }
  const NumberedFiles expected = files_for(folder, "output", outputs.size());
  if (expected.empty()) no_outputs_in(folder);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (const auto file = expected.find(i); file != expected.end()) {
      set.outputs.add(outputs[i].name, read_value(file->second, outputs[i], note));
    } else if (note) {
      note(fmt::format("output '{}' is not checked: the data has no output_{}.pb", outputs[i].name, i));
    }
  }
  return set;
}

}  // namespace ortkit::tools
