#pragma once

#include <charconv>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

/// Every narrow string in ortkit is UTF-8, on every platform.
namespace ortkit::text {

std::string utf8(const std::filesystem::path& path);
std::filesystem::path path(std::string_view utf8);

inline std::string_view chars(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}
inline std::span<const std::byte> bytes(std::string_view text) { return std::as_bytes(std::span(text)); }

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}
std::string_view trim(std::string_view text);
std::string lower(std::string_view text);  ///< ASCII only.
/// Empty pieces are kept, so the result is never empty.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(std::span<const std::string> pieces, std::string_view separator = ", ");

/// The number that the whole of `text` spells.
template <class Number>
std::optional<Number> parse(std::string_view text) {
  Number number{};
  const char* end = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, number);
  return error == std::errc() && stop == end ? std::optional(number) : std::nullopt;
}

/// One line that a terminal shows as it is: control characters and invalid UTF-8 become escapes.
std::string printable(std::string_view text);

/// One word for a POSIX shell, quoted if it needs to be. For users' text inside a suggested command.
std::string shell_word(std::string_view text);

/// "512 B", "1.5 MiB".
std::string byte_size(std::uint64_t bytes);

/// A finding's fix for a misspelt name: "did you mean 'x'?" if one is close, then the list of them all.
std::vector<std::string> suggest(std::string_view given, std::span<const std::string> known);

}  // namespace ortkit::text
