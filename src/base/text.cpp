#include "base/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/utf8.hpp"

namespace ortkit::text {
namespace {

bool is_printable(char32_t point) {
  const bool controls = point < 0x20 || (point >= 0x7f && point < 0xa0);
  const bool reorders = (point >= 0x202a && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
  return !controls && !reorders && !is_surrogate(point);
}

constexpr bool on_windows = std::filesystem::path::preferred_separator == '\\';

// cmd.exe expands %NAME% even inside quotes, but no variable has a quote in its name.
[[maybe_unused]] std::string word_for_cmd(std::string_view text) {
  std::string result = "\"";
  std::size_t backslashes = 0;
  for (const char letter : text) {
    if (letter == '"' || letter == '%') result.append(backslashes, '\\');
    backslashes = letter == '\\' ? backslashes + 1 : 0;
    result += letter == '"' ? "\"\"" : letter == '%' ? "\"%\"" : std::string(1, letter);
  }
  return result.append(backslashes, '\\') + '"';
}

// How many letters have to be added, dropped, replaced, or swapped with their neighbour.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> before(b.size() + 1);
  std::vector<std::size_t> last(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(last.begin(), last.end(), std::size_t{0});
  for (std::size_t i = 1; i <= a.size(); ++i) {
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({last[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1), last[j] + 1, row[j - 1] + 1});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        row[j] = std::min(row[j], before[j - 2] + 1);
    }
    std::swap(before, last);
    std::swap(last, row);
  }
  return last.back();
}

}  // namespace

// On Windows the standard library's own conversions throw on text that is not valid.
std::string utf8(const std::filesystem::path& path) {
  const auto& units = path.native();
  if constexpr (!on_windows) return {units.begin(), units.end()};
  std::string text;
  for (std::size_t i = 0; i < units.size(); ++i) {
    const char32_t unit = static_cast<char16_t>(units[i]);
    const std::optional<char32_t> pair = surrogate_pair(unit, static_cast<char16_t>(units[i + 1]));
    append_utf8(text, pair.value_or(unit));
    if (pair) ++i;
  }
  return text;
}

std::filesystem::path path(std::string_view utf8) {
  if constexpr (!on_windows) return utf8;
  using Unit = std::filesystem::path::value_type;
  std::filesystem::path::string_type units;
  while (!utf8.empty()) {
    const char32_t point = take_character(utf8).value_or(U'\ufffd');
    if (point >= 0x10000) units += static_cast<Unit>(0xd800 + ((point - 0x10000) >> 10));
    units += static_cast<Unit>(point >= 0x10000 ? 0xdc00 + (point & 0x3ff) : point);
  }
  return units;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view blank = " \t\r\n";
  const std::size_t first = text.find_first_not_of(blank);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blank) - first + 1);
}

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& letter : result) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return result;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos;
       text.remove_prefix(end + 1)) {
    pieces.push_back(text.substr(0, end));
  }
  pieces.push_back(text);
  return pieces;
}

std::string join(std::span<const std::string> pieces, std::string_view separator) {
  std::string result;
  for (const std::string& piece : pieces) {
    if (&piece != pieces.data()) result += separator;
    result += piece;
  }
  return result;
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::string_view start = text;
    const std::optional<char32_t> point = take_character(text);
    const std::string_view taken = start.substr(0, start.size() - text.size());
    if (point && is_printable(*point)) {
      result += taken;
    } else if (taken == "\n" || taken == "\t") {
      result += ' ';
    } else {
      for (const char byte : taken) result += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    }
  }
  return result;
}

std::string shell_word(std::string_view text) {
  const std::string plain =
      std::string("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=./:") +
      (on_windows ? "\\" : ",@%");
  if (!text.empty() && text.find_first_not_of(plain) == std::string_view::npos) return std::string(text);
  if constexpr (on_windows) return word_for_cmd(text);
  std::string result = "'";
  for (const char letter : text) result += letter == '\'' ? "'\\''" : std::string(1, letter);
  return result + "'";
}

std::string byte_size(std::uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  double size = static_cast<double>(bytes) / 1024;
  const char* prefix = "KMGTPE";
  for (std::uint64_t rest = bytes / 1024; rest >= 1024; rest /= 1024) {
    size /= 1024;
    ++prefix;
  }
  return fmt::format("{:.1f} {}iB", size, *prefix);
}

std::vector<std::string> suggest(std::string_view given, std::span<const std::string> known) {
  constexpr std::size_t longest_compared = 256;
  constexpr std::size_t most_listed = 20;
  const std::string wanted = lower(given.substr(0, longest_compared));
  std::size_t best = wanted.size() < 3 ? 2 : std::max<std::size_t>(3, wanted.size() / 3 + 1);

  std::vector<std::string> fix;
  for (const std::string& name : known) {
    const std::string candidate = lower(std::string_view(name).substr(0, longest_compared));
    const bool partial = std::min(wanted.size(), candidate.size()) >= 3 &&
                         (contains(candidate, wanted) || contains(wanted, candidate));
    const std::size_t distance = std::min(edit_distance(wanted, candidate), partial ? 2 : best);
    if (distance < best) {
      best = distance;
      fix = {fmt::format("did you mean '{}'?", name)};
    }
  }
  if (!known.empty()) {
    fix.push_back(fmt::format("use one of: {}{}", join(known.first(std::min(known.size(), most_listed))),
                              known.size() > most_listed ? ", ..." : ""));
  }
  return fix;
}

}  // namespace ortkit::text
