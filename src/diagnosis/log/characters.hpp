#pragma once

#include <optional>
#include <utility>

#include "base/utf8.hpp"

/// Character classes that no locale changes.
namespace ortkit::diagnosis::log {

constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
constexpr bool is_lower(char letter) { return letter >= 'a' && letter <= 'z'; }
constexpr bool is_letter(char letter) { return is_lower(static_cast<char>(letter | 0x20)); }
constexpr bool is_word(char letter) { return is_letter(letter) || is_digit(letter) || letter == '_'; }
constexpr bool is_blank(char letter) { return letter == ' ' || letter == '\t'; }
constexpr bool is_quote(char letter) { return letter == '"' || letter == '\'' || letter == '`'; }
constexpr bool is_plain(char letter) { return letter >= ' ' && letter <= '~'; }

/// The code point that a UTF-16 unit completes. The first half of a pair waits in `high`.
constexpr std::optional<char32_t> join_surrogates(char32_t& high, char32_t unit) {
  const char32_t first = std::exchange(high, 0);
  if (!text::is_surrogate(unit)) return unit;
  if (unit >= 0xdc00) return text::surrogate_pair(first, unit).value_or(0xfffd);
  high = unit;
  return std::nullopt;
}

}  // namespace ortkit::diagnosis::log
