#include "formats/unicode.hpp"

#include <bit>
#include <cstddef>

#include "base/limits.hpp"
#include "formats/invalid.hpp"

namespace ortkit::formats {
namespace {

// How many continuation bytes follow a character's first, or nothing if it is not a character.
std::optional<unsigned> continuation_count(char32_t point) {
  if (point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff)) return std::nullopt;
  return point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
}

}  // namespace

std::optional<std::u32string> decode_utf8(std::string_view text) {
  std::u32string points;
  for (std::size_t at = 0; at < text.size();) {
    const auto first = static_cast<unsigned char>(text[at++]);
    const auto ones = static_cast<unsigned>(std::countl_one(first));
    const unsigned count = ones == 0 ? 0 : ones - 1;
    if (ones == 1 || count > text.size() - at) return std::nullopt;
    char32_t point = first & 0x7fU >> ones;
    for (unsigned i = 0; i < count; ++i) {
      const auto next = static_cast<unsigned char>(text[at++]);
      if (next >> 6 != 2) return std::nullopt;
      point = point << 6 | (next & 0x3fU);
    }
    if (continuation_count(point) != count) return std::nullopt;
    points += point;
  }
  return points;
}

std::optional<std::string> encode_utf8(std::u32string_view points) {
  constexpr unsigned markers[] = {0, 0xc0, 0xe0, 0xf0};
  std::string text;
  for (const char32_t point : points) {
    const std::optional<unsigned> count = continuation_count(point);
    if (!count) return std::nullopt;
    text += static_cast<char>(markers[*count] | point >> 6 * *count);
    for (unsigned i = *count; i-- > 0;) text += static_cast<char>(0x80 | (point >> 6 * i & 0x3f));
  }
  return text;
}

std::string file_text(std::string_view content) {
  limit::check(limit::text_bytes, content.size(), "the text has");
  const bool big_endian = content.starts_with("\xfe\xff");
  if (!big_endian && !content.starts_with("\xff\xfe"))
    return std::string(content.substr(content.starts_with("\xef\xbb\xbf") ? 3 : 0));
  std::u32string points;
  for (std::size_t at = 2; at + 1 < content.size(); at += 2) {
    const auto byte = [&](bool second) -> char32_t {
      return static_cast<unsigned char>(content[at + (second ? 1 : 0)]);
    };
    const char32_t unit = byte(!big_endian) << 8 | byte(big_endian);
    if (unit >> 10 == 0x37 && !points.empty() && points.back() >> 10 == 0x36) {  // a surrogate pair
      points.back() = 0x10000 + ((points.back() & 0x3ff) << 10 | (unit & 0x3ff));
    } else {
      points += unit;
    }
  }
  const std::optional<std::string> text = encode_utf8(points);
  if (!text || content.size() % 2 != 0) invalid("it starts as UTF-16 text, but is not");
  return *text;
}

}  // namespace ortkit::formats
