#include "diagnosis/log/line.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>

#include "base/utf8.hpp"
#include "diagnosis/log/characters.hpp"

namespace ortkit::diagnosis::log {
namespace {

// Whether the bytes between two NULs of wide text are UTF-16 units, and not narrow text that has strayed in.
bool holds_wide_units(std::string_view run, bool ends_line) {
  const auto lead = static_cast<unsigned char>(run[0]);
  const bool one_utf8_character =
      lead >= 0xc2 &&
      run.size() == (lead >= 0xf0   ? 4U
                     : lead >= 0xe0 ? 3U
                                    : 2U) &&
      std::ranges::all_of(run.substr(1), [](char byte) { return (byte & 0xc0) == 0x80; });
  if (one_utf8_character) return false;
  return (!ends_line && run.size() <= 16) ||
         !std::ranges::all_of(run, [](char byte) { return is_plain(byte) || byte == '\r'; });
}

struct Escape {
  char32_t value;
  std::size_t length;  // after the backslash
  bool is_byte = false;
};

std::optional<Escape> hex_escape(std::string_view rest, std::size_t start, std::size_t digits, bool is_byte) {
  if (rest.size() < start + digits) return std::nullopt;
  std::uint32_t value = 0;
  const char* end = &rest[start] + digits;
  if (std::from_chars(&rest[start], end, value, 16).ptr != end) return std::nullopt;
  return Escape{value, start + digits, is_byte};
}

std::optional<Escape> read_escape(std::string_view rest) {
  if (rest.empty()) return std::nullopt;
  switch (rest[0]) {
    case 'n':
      return Escape{'\n', 1};
    case 'r':
      return Escape{'\r', 1};
    case 't':
      return Escape{'\t', 1};
    case 'b':
    case 'f':
      return Escape{' ', 1};
    case '0':
      return rest.starts_with("033") ? Escape{0x1b, 3} : Escape{0, 1};
    case '"':
    case '\'':
    case '/':
    case '\\':
      return Escape{static_cast<char32_t>(rest[0]), 1};
    case 'x':
      return rest.starts_with("x64\\") || rest.starts_with("x86") ? std::nullopt
                                                                  : hex_escape(rest, 1, 2, true);
    case 'u':
      return rest.starts_with("u{1b}") ? Escape{0x1b, 5} : hex_escape(rest, 1, 4, false);
    default:
      return std::nullopt;
  }
}

// "C:\temp\nvinfer.dll" holds nothing but valid escapes, so the drive letter has to tell.
bool follows_drive(std::string_view line, std::size_t at) {
  return at >= 2 && line[at - 1] == ':' && is_letter(line[at - 2]) && (at == 2 || !is_word(line[at - 3]));
}

bool is_escaped(std::string_view line) {
  bool certain = false;
  for (std::size_t at = 0; (at = line.find('\\', at)) != std::string_view::npos;) {
    const std::optional<Escape> escape = read_escape(line.substr(at + 1));
    if (!escape || (escape->value != '\\' && follows_drive(line, at))) return false;
    const bool names_folder = escape->length == 1 && is_word(line[at + 1]) && at + 2 < line.size() &&
                              (is_lower(line[at + 2]) || is_digit(line[at + 1]));
    certain = certain || !names_folder;
    at += 1 + escape->length;
  }
  return certain || line.starts_with('"') || line.find("{\"") != std::string_view::npos;
}

// The length of the terminal sequence that starts `rest`, after its ESC.
std::size_t sequence_length(std::string_view rest) {
  if (rest.starts_with(']')) {  // a title or a link
    const std::size_t end = std::min(rest.find_first_of("\a\x1b\n"), rest.size());
    return rest.substr(end).starts_with('\a') ? end + 1 : end < rest.size() ? end : 1;
  }
  const bool control = rest.starts_with('[');
  std::size_t end = control ? 1 : 0;
  while (end < rest.size() && rest[end] > ' ' && rest[end] < (control ? '@' : '0')) ++end;
  return end < rest.size() && rest[end] > ' ' ? end + 1 : end;
}

// "[1;31m", which is what remains of a colour once a web page has dropped its ESC.
std::size_t bare_colour_length(std::string_view rest) {
  std::size_t end = 1;
  while (end < rest.size() && end < 12 && (is_digit(rest[end]) || rest[end] == ';')) ++end;
  const bool colour = end < rest.size() && rest[end] == 'm' && (end > 1 || rest.size() == 2);
  return colour && !rest.substr(end).starts_with("ms]") ? end + 1 : 0;
}

struct Replacement {
  std::string_view from, to;
};

constexpr Replacement plain_forms[] = {
    {"\xef\xbb\xbf", ""}, {"\xe2\x80\x8b", ""}, {"\xc2\xa0", " "}, {"\xe2\x80\xaf", " "},
    {"‘", "'"},           {"’", "'"},           {"“", "\""},       {"”", "\""},
    {"│", " "},           {"&quot;", "\""},     {"&#39;", "'"},    {"&#x27;", "'"},
    {"&lt;", "<"},        {"&gt;", ">"},        {"&amp;", "&"},
};

// A date, a time or both, as one word: "2024-05-01T10:00:00.5Z", "[10:00:00]", "[12/17/2021-14:00:28]".
bool is_stamp(std::string_view word) {
  int digits = 0;
  int separators = 0;
  for (const char letter : word) {
    if (is_digit(letter)) {
      ++digits;
    } else if (letter == ':' || letter == '-' || letter == '/') {
      ++separators;
    } else if (std::string_view("[].,+TZ").find(letter) == std::string_view::npos) {
      return false;
    }
  }
  return digits >= 6 && separators >= 2;
}

bool is_level(std::string_view word) {
  constexpr std::string_view levels[] = {"stdout", "stderr", "F",     "P",       "-",    "INFO",
                                         "WARN",   "DEBUG",  "ERROR", "WARNING", "TRACE"};
  if (word.starts_with('[') && word.ends_with(']')) word = word.substr(1, word.size() - 2);
  return std::ranges::find(levels, word) != std::end(levels);
}

// The end of the word that starts at or after `at`.
std::size_t word_end(std::string_view line, std::size_t at) {
  while (at < line.size() && is_blank(line[at])) ++at;
  while (at < line.size() && !is_blank(line[at])) ++at;
  return at;
}

std::string_view word_before(std::string_view line, std::size_t at, std::size_t end) {
  while (at < end && is_blank(line[at])) ++at;
  return line.substr(at, end - at);
}

// "Dec 25 12:00:00 host program[7]:"
std::size_t syslog_length(std::string_view line) {
  if (line.size() < 20 || line[3] != ' ' || line[9] != ':' || !is_stamp(line.substr(7, 8))) return 0;
  const std::size_t end = word_end(line, word_end(line, 15));
  return line[end - 1] == ':' ? end : 15;
}

}  // namespace

void remove_nuls(std::string& line) {
  if (line.find('\0') == std::string::npos) return;
  std::string narrow;
  narrow.reserve(line.size());
  int wide_letters = 0;
  char32_t high = 0;
  for (std::size_t at = 0, end = 0; at < line.size(); at = end + 1) {
    for (end = at; end < line.size() && line[end] != '\0';) ++end;
    if (end - at == 1) {
      ++wide_letters;
      narrow += line[at];
      continue;
    }
    const std::string_view run = std::string_view(line).substr(at, end - at);
    if (wide_letters < 3 || run.empty() || !holds_wide_units(run, end == line.size())) {
      narrow += run;
      continue;
    }
    for (; at + 1 < line.size() && line[at + 1] != '\0'; at += 2) {
      const char32_t unit = static_cast<unsigned char>(line[at]) | static_cast<unsigned char>(line[at + 1])
                                                                       << 8;
      if (const std::optional<char32_t> point = join_surrogates(high, unit))
        text::append_utf8(narrow, *point);
    }
    end = at - 1;
  }
  line.swap(narrow);
}

bool unescape(std::string& line) {
  if (line.find('\\') == std::string::npos || !is_escaped(line)) return false;
  std::string plain;
  plain.reserve(line.size());
  char32_t high = 0;
  std::string_view rest = line;
  for (std::size_t at = 0; (at = rest.find('\\')) != std::string_view::npos;) {
    plain += rest.substr(0, at);
    const Escape escape = *read_escape(rest.substr(at + 1));
    rest.remove_prefix(at + 1 + escape.length);
    if (escape.value == 0) continue;
    if (escape.is_byte) {
      plain += static_cast<char>(escape.value);
    } else if (const std::optional<char32_t> point = join_surrogates(high, escape.value)) {
      text::append_utf8(plain, *point);
    }
  }
  plain += rest;
  line.swap(plain);
  return true;
}

void strip_decoration(std::string& line) {
  const std::string_view source = line;
  std::size_t kept = 0;
  for (std::size_t at = 0; at < source.size();) {
    const char letter = source[at];
    std::size_t skipped = 0;
    if (letter == '\x1b') {
      skipped = 1 + sequence_length(source.substr(at + 1));
    } else if (letter == '[') {
      skipped = bare_colour_length(source.substr(at));
    } else if (letter == '&' || letter == '\xc2' || letter == '\xe2' || letter == '\xef') {
      for (const auto& [from, to] : plain_forms) {
        if (from[0] != letter || at + 1 == source.size() || from[1] != source[at + 1]) continue;
        if (!source.substr(at).starts_with(from)) continue;
        if (!to.empty()) line[kept++] = to[0];
        skipped = from.size();
        break;
      }
    }
    if (skipped == 0) line[kept++] = letter;
    at += std::max<std::size_t>(skipped, 1);
  }
  line.resize(kept);
}

std::size_t prefix_length(std::string_view line, std::string_view previous) {
  constexpr std::string_view docker_record = R"({"log":")";
  if (line.starts_with(R"(","stream":)")) return line.size();
  constexpr std::size_t longest = 160;
  line = line.substr(0, longest);

  std::size_t length = line.starts_with(docker_record) ? docker_record.size() : syslog_length(line);
  bool stamped = false;
  for (std::size_t end = 0; length < line.size() && (end = word_end(line, length)) < longest; length = end) {
    const std::string_view word = word_before(line, length, end);
    if (word.empty()) break;
    if (word.find_first_not_of(">|") == std::string_view::npos || (stamped && is_level(word))) continue;
    if (is_stamp(word)) {
      stamped = true;
      continue;
    }
    const bool is_tag = word.back() == ']' || word.back() == ')' || word.back() == ':';
    const bool repeated =
        is_tag && end <= previous.size() &&
        std::ranges::equal(line.substr(0, end), previous.substr(0, end),
                           [](char a, char b) { return a == b || (is_digit(a) && is_digit(b)); });
    if (repeated || word.starts_with("[pod/")) continue;
    const std::size_t next = word_end(line, end);  // "service-1  |"
    if (word_before(line, end, next) != "|") break;
    end = next;
  }
  return length > 0 && length < line.size() && is_blank(line[length]) ? length + 1 : length;
}

}  // namespace ortkit::diagnosis::log
