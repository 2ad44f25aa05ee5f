#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

/// Single characters. Lone surrogates pass both ways, because a name on Windows may hold one.
namespace ortkit::text {

constexpr bool is_surrogate(char32_t point) { return point >= 0xd800 && point <= 0xdfff; }

/// The character that two UTF-16 units spell, if they are a surrogate pair.
constexpr std::optional<char32_t> surrogate_pair(char32_t high, char32_t low) {
  if (high >> 10 != 0x36 || low >> 10 != 0x37) return std::nullopt;
  return static_cast<char32_t>(0x10000 + ((high & 0x3ff) << 10 | (low & 0x3ff)));
}

/// Takes a character off `text`, which is not empty. Where none starts, it takes one byte and gives nothing.
inline std::optional<char32_t> take_character(std::string_view& text) {
  const auto first = static_cast<unsigned char>(text[0]);
  text.remove_prefix(1);
  if (first < 0x80) return first;
  const std::size_t more = first >= 0xf0 ? 3 : first >= 0xe0 ? 2 : 1;
  if (first < 0xc2 || first > 0xf4 || more > text.size()) return std::nullopt;
  char32_t point = first & (0x3fU >> more);
  for (const char next : text.substr(0, more)) {
    if ((next & 0xc0) != 0x80) return std::nullopt;
    point = point << 6 | (next & 0x3fU);
  }
  constexpr char32_t smallest[] = {0, 0x80, 0x800, 0x10000};
  if (point < smallest[more] || point > 0x10ffff) return std::nullopt;
  text.remove_prefix(more);
  return point;
}

inline void append_utf8(std::string& text, char32_t point) {
  const int more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  constexpr unsigned leads[] = {0, 0xc0, 0xe0, 0xf0};
  text += static_cast<char>(leads[more] | point >> 6 * more);
  for (int shift = 6 * more - 6; shift >= 0; shift -= 6)
    text += static_cast<char>(0x80 | (point >> shift & 0x3f));
}

/// At most `longest` bytes of whole characters, and "..." if that is not all.
inline std::string shortened(std::string_view text, std::size_t longest) {
  if (text.size() <= longest) return std::string(text);
  while (longest > 0 && (text[longest] & 0xc0) == 0x80) --longest;
  return std::string(text.substr(0, longest)) + "...";
}

}  // namespace ortkit::text
