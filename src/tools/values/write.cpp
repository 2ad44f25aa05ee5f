#include "tools/values/write.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <set>
#include <system_error>

#include "base/text.hpp"
#include "formats/json.hpp"
#include "formats/npy.hpp"
#include "platform/file.hpp"

namespace ortkit::tools {
namespace {

struct OutputFormat {
  std::string_view name;
  bool (*holds)(const Value& value);
  void (*write)(const Value& value, platform::AtomicFile& file);
};

void to_npy(const Value& value, platform::AtomicFile& file) {
  const formats::NpyFile npy = formats::write_npy(value);
  file.write(text::bytes(npy.header));
  file.write(npy.elements.bytes());
}

void to_json(const Value& value, platform::AtomicFile& file) {
  file.write(text::bytes(formats::write_json(value) + '\n'));
}

constexpr OutputFormat json_format{"json", [](const Value&) { return true; }, to_json};

constexpr OutputFormat known_formats[] = {
    {"npy", [](const Value& value) { return value.kind() == Kind::tensor; }, to_npy},
    json_format,
};

// Windows takes these for devices, with any extension.
bool names_a_device(std::string_view stem) {
  const std::string base = text::lower(stem.substr(0, stem.find('.')));
  if (base == "con" || base == "prn" || base == "aux" || base == "nul") return true;
  return base.size() == 4 && (base.starts_with("com") || base.starts_with("lpt")) &&
         text::parse<int>(base.substr(3));
}

std::string plain_stem(const std::string& name) {
  constexpr std::size_t longest = 200;
  const bool keeps_unicode = name.size() <= longest && text::printable(name) == name;
  std::string stem = name.substr(0, longest);
  std::ranges::replace_if(
      stem,
      [&](unsigned char byte) {
        if (byte >= 0x80) return !keeps_unicode;
        return byte <= ' ' || byte == 0x7f ||
               text::contains(R"(/\:*?"<>|)", std::string(1, static_cast<char>(byte)));
      },
      '_');
  return stem.empty() || stem.starts_with('.') || stem.starts_with('-') || names_a_device(stem) ? '_' + stem
                                                                                                : stem;
}

}  // namespace

std::vector<std::string> output_formats() {
  std::vector<std::string> names;
  for (const OutputFormat& format : known_formats) names.emplace_back(format.name);
  return names;
}

std::vector<std::string> file_stems(std::span<const std::string> names) {
  std::vector<std::string> stems(names.size());
  std::set<std::string> taken;
  const auto claim = [&](const std::string& stem) { return taken.insert(text::lower(stem)).second; };
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (plain_stem(names[i]) == names[i] && claim(names[i])) stems[i] = names[i];
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!stems[i].empty()) continue;
    const std::string plain = stems[i] = plain_stem(names[i]);
    for (int copy = 2; !claim(stems[i]); ++copy) stems[i] = fmt::format("{}-{}", plain, copy);
  }
  return stems;
}

void make_folder(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (!error) return;
  throw Error(
      {.code = Code::output_failed,
       .subject = text::utf8(folder),
       .summary = fmt::format("cannot make the folder '{}': {}", text::utf8(folder), error.message())});
}

std::vector<std::filesystem::path> write_values(const Values& values, const std::filesystem::path& folder,
                                                std::string_view format) {
  const auto* asked = std::ranges::find(known_formats, format, &OutputFormat::name);
  std::vector<std::string> names;
  for (const NamedValue& entry : values) names.push_back(entry.name);
  make_folder(folder);
  std::vector<std::filesystem::path> paths;
  for (const std::string& stem : file_stems(names)) {
    const Value& value = values[paths.size()];
    const OutputFormat& chosen =
        asked != std::end(known_formats) && asked->holds(value) ? *asked : json_format;
    platform::AtomicFile file(
        paths.emplace_back(folder / text::path(fmt::format("{}.{}", stem, chosen.name))));
    chosen.write(value, file);
    file.commit();
  }
  return paths;
}

}  // namespace ortkit::tools
