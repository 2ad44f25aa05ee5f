#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ortkit::formats {

/// Each gives nothing for text that is not well formed.
std::optional<std::u32string> decode_utf8(std::string_view text);
std::optional<std::string> encode_utf8(std::u32string_view points);

/// A text file's content as UTF-8: without its byte order mark, and converted if that says UTF-16. Throws
/// `file-invalid`.
std::string file_text(std::string_view content);

}  // namespace ortkit::formats
