#include "backends/fields.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/exception.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace ortkit::backends {

Field flag_field(std::string name, bool& member) {
  return {std::move(name), "true or false", [&member] { return member ? "true" : "false"; },
          [&member](std::string_view value) {
            const std::string word = text::lower(value);
            const bool yes = word == "true" || word == "1" || word == "on" || word == "yes";
            if (!yes && word != "false" && word != "0" && word != "off" && word != "no") return false;
            member = yes;
            return true;
          }};
}

Field number_field(std::string name, int& member, int least, int most) {
  return {std::move(name),
          most == std::numeric_limits<int>::max() ? fmt::format("a whole number from {} up", least)
                                                  : fmt::format("a whole number from {} to {}", least, most),
          [&member] { return std::to_string(member); },
          [&member, least, most](std::string_view value) {
            const auto number = text::parse<int>(value);
            if (!number || *number < least || *number > most) return false;
            member = *number;
            return true;
          }};
}

Field bytes_field(std::string name, std::size_t& member, std::size_t least) {
  return {std::move(name), fmt::format("a size from {} up, such as 512MiB", least),
          [&member] { return std::to_string(member); },
          [&member, least](std::string_view value) {
            const auto bytes = limit::parse_size(value);
            if (!bytes || *bytes < least) return false;
            member = *bytes;
            return true;
          }};
}

Field text_field(std::string name, std::string& member) {
  return {std::move(name), "text", [&member] { return member; },
          [&member](std::string_view value) {
            member = value;
            return true;
          }};
}

Field path_field(std::string name, std::filesystem::path& member) {
  return {std::move(name), "a path", [&member] { return text::utf8(member); },
          [&member](std::string_view value) {
            member = text::path(value);
            return true;
          }};
}

Field choice_field(std::string name, std::vector<std::string> choices, std::function<int()> get,
                   std::function<void(int)> set) {
  return {std::move(name), "one of " + text::join(choices),
          [choices, get = std::move(get)] {
            const auto index = static_cast<std::size_t>(get());
            return index < choices.size() ? choices[index] : std::to_string(get());
          },
          [choices, set = std::move(set)](std::string_view value) {
            const auto found = std::ranges::find(choices, text::lower(value));
            if (found != choices.end()) set(static_cast<int>(found - choices.begin()));
            return found != choices.end();
          }};
}

void Fields::set(std::string_view key, std::string_view value) const {
  const std::string option = fmt::format("{}.{}", owner, key);
  if (raw != nullptr && key.starts_with("raw.")) {
    if (key == "raw." || value.empty())
      invalid_option(option, fmt::format("'{}={}' needs both a key and a value", option, value));
    (*raw)[std::string(key.substr(4))] = value;
    return;
  }
  const auto field = std::ranges::find(typed, key, &Field::name);
  if (field == typed.end()) {
    std::vector<std::string> names;
    names.reserve(typed.size());
    for (const Field& known : typed) names.push_back(known.name);
    std::vector<std::string> fix = text::suggest(key, names);
    if (raw != nullptr)
      fix.push_back(fmt::format("to hand it to ONNX Runtime unchecked, write {}.raw.{}", owner, key));
    invalid_option(option, fmt::format("{} has no option '{}'", owner, key), std::move(fix));
  }
  if (!field->set(value))
    invalid_option(option, fmt::format("{} must be {}, but is '{}'", option, field->takes, value));
}

void Fields::validate() const {
  for (const auto& [key, value] : to_text()) set(key, value);
}

RawOptions Fields::to_text() const {
  RawOptions all;
  for (const Field& field : typed) all[field.name] = field.get();
  if (raw == nullptr) return all;
  for (const auto& [key, value] : *raw) all["raw." + key] = value;
  return all;
}

}  // namespace ortkit::backends
