#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ortkit::formats {

/// Each gives nothing for text that is not well formed.
std::optional<std::u32string> decode_utf8(std::string_view text);
std::optional<std::string> encode_utf8(std::u32string_view points);

}  // namespace ortkit::formats
