#include "cli/inputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>
#include <system_error>
#include <utility>

#include "base/text.hpp"
#include "cli/pipes.hpp"
#include "cli/terminal.hpp"
#include "formats/npz.hpp"
#include "platform/file.hpp"
#include "platform/filesystem.hpp"
#include "tensor/shape.hpp"
#include "tools/values/read.hpp"

namespace ortkit::cli {
namespace {

using InputSources = std::map<std::string, InputSource>;

[[noreturn]] void refuse_input(std::string subject, std::string summary, std::vector<std::string> fix) {
  throw Error({.code = Code::input_mismatch,
               .subject = std::move(subject),
               .summary = std::move(summary),
               .fix = std::move(fix)});
}

void add_files(std::vector<std::filesystem::path>& files, const std::filesystem::path& path) {
  std::error_code ignored;  // reading the file reports it
  if (!fs::is_directory(path, ignored)) return files.push_back(path);
  std::vector<std::filesystem::path> found = tools::list_folder(path);
  std::erase_if(found, [&](const auto& entry) { return fs::is_directory(entry, ignored); });
  if (found.empty()) {
    throw Error({.code = Code::file_invalid,
                 .subject = text::utf8(path),
                 .summary = fmt::format("the folder '{}' holds no files", text::utf8(path))});
  }
  files.insert(files.end(), found.begin(), found.end());
}

// The input that NAME=FILE names, or nothing if the whole word is a file's name.
std::optional<std::string> named_input(const std::string& word, std::span<const std::string> names) {
  const std::size_t first = word.find('=');
  for (std::size_t at = first; at != std::string::npos; at = word.find('=', at + 1)) {
    if (std::ranges::count(names, word.substr(0, at)) > 0) return word.substr(0, at);
  }
  std::error_code ignored;
  if (first == std::string::npos || fs::exists(text::path(word), ignored)) return std::nullopt;
  const std::string name = word.substr(0, first);
  refuse_input(name, fmt::format("the model has no input named '{}', and there is no file '{}'", name, word),
               text::suggest(name, names));
}

void note_unused_arrays(const std::filesystem::path& file,
                        const std::map<std::string, std::string>& members) {
  const platform::FileBytes content(file);
  if (!formats::is_zip(content.bytes())) return;
  std::vector<std::string> unused = formats::npz_names(content.bytes());
  for (const auto& [input, member] : members) std::erase(unused, member);
  if (!unused.empty())
    note(fmt::format("'{}' has arrays that are not used: {}", text::utf8(file), text::join(unused)));
}

// Files are paired by position. Names that some of them share, but not in step, suggest one that is missing.
void note_uneven_pairs(const InputSources& sources) {
  std::map<std::filesystem::path, std::pair<std::string, std::size_t>> seen;
  for (const auto& [input, source] : sources) {
    for (std::size_t i = 0; i < source.files.size() && source.files.size() > 1; ++i) {
      const auto& [other, position] = seen.try_emplace(source.files[i].stem(), input, i).first->second;
      if (other == input || position == i) continue;
      return note(fmt::format(
          "files are paired in order, not by name: '{}' is number {} for '{}', but number {} for '{}'",
          text::utf8(source.files[i].stem()), position + 1, other, i + 1, input));
    }
  }
}

// A file that holds inputs by name gives them all. Any other gives the first input that has no file yet.
void add_unnamed(InputSources& sources, const std::string& word, std::span<const ValueSpec> inputs,
                 const std::set<std::string>& named) {
  std::vector<std::filesystem::path> files;
  add_files(files, text::path(word));
  std::map<std::string, std::string> members = tools::inputs_in(files.front(), inputs);
  std::erase_if(members, [&](const auto& member) { return named.contains(member.first); });
  if (!members.empty()) note_unused_arrays(files.front(), members);
  if (members.empty()) {
    const auto vacant = std::ranges::find_if(
        inputs, [&](const ValueSpec& input) { return sources[input.name].files.empty(); });
    if (inputs.empty())
      refuse_input(word, fmt::format("the model has no inputs, but '{}' was given", word), {});
    if (vacant == inputs.end()) {
      refuse_input(word,
                   fmt::format("no input is left for '{}': the model has only {}", word,
                               text::join(tensor::names_of(inputs))),
                   {fmt::format("for another sample, name the input: --input {}",
                                text::shell_word(inputs.front().name + "=" + word))});
    }
    members[vacant->name] = "";
  }
  for (const auto& [name, member] : members) {
    InputSource& source = sources[name];
    source.member = member;
    source.files.insert(source.files.end(), files.begin(), files.end());
  }
}

void assign_files(InputSources& sources, std::span<const std::string> words,
                  std::span<const ValueSpec> inputs) {
  std::set<std::string> named;
  std::vector<std::string> unnamed;
  for (const std::string& word : words) {
    if (const std::optional<std::string> name = named_input(word, tensor::names_of(inputs))) {
      add_files(sources[*name].files, text::path(word.substr(name->size() + 1)));
      named.insert(*name);
    } else {
      unnamed.push_back(word);
    }
  }
  for (const std::string& word : unnamed) add_unnamed(sources, word, inputs, named);
}

void assign_shapes(InputSources& sources, std::span<const std::string> words,
                   std::span<const ValueSpec> inputs) {
  const std::vector<std::string> names = tensor::names_of(inputs);
  for (const std::string& word : words) {
    const std::size_t split = word.rfind('=');
    const bool named = split != std::string::npos;
    const std::optional<Shape> shape = tensor::parse_dims(named ? word.substr(split + 1) : word);
    if (!shape || (!named && inputs.size() != 1)) {
      usage_error("--shape",
                  fmt::format("--shape takes NAME=DIMS, such as x=1x3x48x320, but got '{}'", word));
    }
    const std::string name = named ? word.substr(0, split) : names.front();
    if (std::ranges::count(names, name) == 0) {
      refuse_input(name, fmt::format("the model has no input named '{}'", name), text::suggest(name, names));
    }
    sources[name].shapes.push_back(*shape);
  }
}

void require_files(std::span<const ValueSpec> inputs, InputSources& sources) {
  std::vector<Finding> findings;
  for (const ValueSpec& input : inputs) {
    if (input.optional || !sources[input.name].files.empty()) continue;
    findings.push_back(
        {.code = Code::input_mismatch,
         .subject = input.name,
         .summary = fmt::format("input '{}' ({}) was not given", input.name, to_string(input)),
         .fix = {fmt::format("give it a file: --input {}", text::shell_word(input.name + "=FILE")),
                 "or generate it: --random"}});
    const auto by_name =
        std::ranges::find_if(sources, [](const auto& entry) { return !entry.second.member.empty(); });
    if (by_name == sources.end()) continue;
    findings.back().evidence.push_back(
        fmt::format("'{}' gives input '{}', but has no column or array for this one",
                    text::utf8(by_name->second.files.front()), by_name->first));
  }
  if (!findings.empty()) throw Error(std::move(findings));
}

}  // namespace

void InputArguments::declare(Arguments& arguments) {
  arguments.group("Inputs");
  arguments.option("-i,--input", "[NAME=]FILE", files_,
                   "A .npy, .npz, ONNX .pb, JSON, CSV, PNG, JPEG, WAV or .raw file. Unnamed ones fill the "
                   "inputs in order. A repeated name, or a folder, makes several samples");
  arguments.option(
      "--shape", "NAME=DIMS", shapes_,
      "The shape of a generated input, such as x=1x3x48x320. A repeated name makes several samples");
  arguments.flag("--random", random_,
                 "Generate the inputs that no file gives: seeded floats, and 0 for integers");
  pixels_.declare(arguments);
  arguments.group("Options");
}

void InputArguments::refuse_pipes(std::string_view rereader) const {
  for (const std::string& word : files_) refuse_pipe(text::path(word.substr(word.find('=') + 1)), rereader);
}

Samples InputArguments::open(std::span<const ValueSpec> inputs, Fill fill) const {
  InputSources sources;
  assign_shapes(sources, shapes_, inputs);
  assign_files(sources, files_, inputs);
  note_uneven_pairs(sources);
  std::optional<tensor::Unsized> unsized;
  if (fill == Fill::always) {
    unsized = tensor::Unsized::assume;
  } else if (random_) {
    unsized = tensor::Unsized::refuse;
  } else {
    require_files(inputs, sources);
  }
  return {inputs, std::move(sources), unsized, pixels()};
}

std::vector<Values> InputArguments::samples(std::span<const ValueSpec> inputs, Fill fill) const {
  Samples source = open(inputs, fill);
  std::vector<Values> all(source.size());
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = source.read(i);
  return all;
}

}  // namespace ortkit::cli
