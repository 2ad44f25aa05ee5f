#include "cli/inputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>
#include <system_error>
#include <utility>

#include "base/text.hpp"
#include "cli/terminal.hpp"
#include "tensor/generate.hpp"
#include "tensor/shape.hpp"
#include "tools/values/read.hpp"

namespace ortkit::cli {
namespace {

// Each input's files, one for each sample.
using InputFiles = std::map<std::string, std::vector<std::filesystem::path>>;

[[noreturn]] void refuse_input(std::string subject, std::string summary, std::vector<std::string> fix) {
  throw Error({.code = Code::input_mismatch,
               .subject = std::move(subject),
               .summary = std::move(summary),
               .fix = std::move(fix)});
}

void add_files(std::vector<std::filesystem::path>& files, const std::filesystem::path& path) {
  std::error_code ignored;  // reading the file reports it
  if (!std::filesystem::is_directory(path, ignored)) return files.push_back(path);
  std::vector<std::filesystem::path> found = tools::list_folder(path);
  std::erase_if(found, [&](const auto& entry) { return std::filesystem::is_directory(entry, ignored); });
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
  if (first == std::string::npos || std::filesystem::exists(text::path(word), ignored)) return std::nullopt;
  const std::string name = word.substr(0, first);
  refuse_input(name, fmt::format("the model has no input named '{}', and there is no file '{}'", name, word),
               text::suggest(name, names));
}

InputFiles assign_files(std::span<const std::string> words, std::span<const ValueSpec> inputs) {
  const std::vector<std::string> names = tensor::names_of(inputs);
  InputFiles files;
  std::vector<std::string> unnamed;
  for (const std::string& word : words) {
    if (const std::optional<std::string> name = named_input(word, names)) {
      add_files(files[*name], text::path(word.substr(name->size() + 1)));
    } else {
      unnamed.push_back(word);
    }
  }
  for (const std::string& word : unnamed) {
    const auto vacant =
        std::ranges::find_if(names, [&](const std::string& name) { return !files.contains(name); });
    if (vacant == names.end()) {
      if (names.empty())
        refuse_input(word, fmt::format("the model has no inputs, but '{}' was given", word), {});
      refuse_input(word,
                   fmt::format("no input is left for '{}': the model has only {}", word, text::join(names)),
                   {fmt::format("for another sample, name the input: --input {}",
                                text::shell_word(names.front() + "=" + word))});
    }
    add_files(files[*vacant], text::path(word));
  }
  return files;
}

// An input with one file has it in every sample.
std::size_t count_samples(const InputFiles& files) {
  const auto most =
      std::ranges::max_element(files, {}, [](const auto& entry) { return entry.second.size(); });
  if (most == files.end()) return 1;
  for (const auto& [name, paths] : files) {
    if (paths.size() == 1 || paths.size() == most->second.size()) continue;
    refuse_input(name,
                 fmt::format("input '{}' has {} files, but input '{}' has {}", name, paths.size(),
                             most->first, most->second.size()),
                 {"give each input one file for each sample, or a single file for all of them"});
  }
  return most->second.size();
}

std::map<std::string, Shape> parse_shapes(std::span<const std::string> words,
                                          std::span<const ValueSpec> inputs) {
  std::map<std::string, Shape> shapes;
  for (const std::string& word : words) {
    const std::size_t split = word.rfind('=');
    const bool named = split != std::string::npos;
    const std::optional<Shape> shape = tensor::parse_dims(named ? word.substr(split + 1) : word);
    if (!shape || (!named && inputs.size() != 1)) {
      usage_error("--shape",
                  fmt::format("--shape takes NAME=DIMS, such as x=1x3x48x320, but got '{}'", word));
    }
    const std::string name = named ? word.substr(0, split) : inputs.front().name;
    if (const std::vector<std::string> names = tensor::names_of(inputs);
        std::ranges::count(names, name) == 0) {
      refuse_input(name, fmt::format("the model has no input named '{}'", name), text::suggest(name, names));
    }
    if (!shapes.emplace(name, *shape).second)
      usage_error("--shape", fmt::format("--shape names input '{}' twice", name));
  }
  return shapes;
}

void require_files(std::span<const ValueSpec> inputs, const InputFiles& files) {
  std::vector<Finding> findings;
  for (const ValueSpec& input : inputs) {
    if (input.optional || files.contains(input.name)) continue;
    findings.push_back(
        {.code = Code::input_mismatch,
         .subject = input.name,
         .summary = fmt::format("input '{}' ({}) was not given", input.name, to_string(input)),
         .fix = {fmt::format("give it a file: --input {}", text::shell_word(input.name + "=FILE")),
                 "or generate it: --random"}});
  }
  if (!findings.empty()) throw Error(std::move(findings));
}

}  // namespace

std::string label(const Sample& sample, std::size_t number) {
  std::string line = fmt::format("sample {}:", number);
  for (const auto& [name, file] : sample.files) line += fmt::format(" {}={}", name, text::utf8(file));
  return line;
}

Error with_evidence(const Error& error, const std::string& line) {
  std::vector<Finding> findings = error.findings();
  findings.front().evidence.push_back(line);
  return Error(std::move(findings), error.fallbacks());
}

void InputArguments::declare(Arguments& arguments) {
  arguments.group("Inputs");
  arguments.option("-i,--input", "[NAME=]FILE", files_,
                   "A .npy, ONNX .pb or JSON file. Unnamed ones fill the inputs in order. A repeated name, "
                   "or a folder, makes several samples");
  arguments.option("--shape", "NAME=DIMS", shapes_, "The shape of a generated input, such as x=1x3x48x320");
  arguments.flag("--random", random_,
                 "Generate the inputs that no file gives: seeded floats, and 0 for integers");
  arguments.group("Options");
}

std::vector<Sample> InputArguments::read(std::span<const ValueSpec> inputs, Fill fill) const {
  const std::map<std::string, Shape> shapes = parse_shapes(shapes_, inputs);
  const InputFiles files = assign_files(files_, inputs);
  const bool generates = random_ || fill == Fill::always;
  if (!generates) require_files(inputs, files);

  std::set<std::string> said;
  const tools::Notes note_once = [&](std::string_view line) {
    if (said.emplace(line).second) note(line);
  };
  for (const auto& entry : shapes) {
    if (files.contains(entry.first))
      note_once(
          fmt::format("input '{}' has its file's shape: --shape only sizes generated inputs", entry.first));
  }

  std::vector<Sample> samples(count_samples(files));
  for (std::size_t i = 0; i < samples.size(); ++i) {
    Sample& sample = samples[i];
    for (const ValueSpec& input : inputs) {
      const auto found = files.find(input.name);
      if (found == files.end()) continue;
      const bool shared = i >= found->second.size();
      const std::filesystem::path& file = sample.files[input.name] = found->second[shared ? 0 : i];
      sample.values.add(input.name, shared ? samples.front().values[input.name]
                                           : tools::read_input(file, input, note_once));
    }
    if (!generates) continue;
    const tensor::Unsized unsized = fill == Fill::always ? tensor::Unsized::assume : tensor::Unsized::refuse;
    tensor::Generated generated = tensor::generate(inputs, {sample.values, shapes, unsized, i});
    for (const auto& [name, shape] : generated.assumed) {
      note_once(fmt::format("input '{}' has no fixed shape: assuming --shape {}", name,
                            text::shell_word(name + "=" + tensor::format_dims(shape))));
    }
    sample.values = std::move(generated.values);
  }
  return samples;
}

std::vector<Values> InputArguments::samples(std::span<const ValueSpec> inputs, Fill fill) const {
  std::vector<Values> all;
  for (Sample& sample : read(inputs, fill)) all.push_back(std::move(sample.values));
  return all;
}

}  // namespace ortkit::cli
