#pragma once

#include <cstddef>
#include <string>
#include <string_view>

/// Undoes what happens to one line between a program's output and a bug report.
namespace ortkit::diagnosis::log {

/// Removes NUL bytes, and decodes what they show to be UTF-16. On Windows, ONNX Runtime writes wide lines
/// among its host's narrow ones, so such a log has no one encoding.
void remove_nuls(std::string& line);

/// Replaces the escapes of a JSON, Python or Rust string. Returns false and changes nothing if there are
/// none, or if the backslashes are those of a Windows path.
bool unescape(std::string& line);

/// Removes colour and other terminal sequences, and turns typographic quotes, HTML entities and the like into
/// plain ASCII.
void strip_decoration(std::string& line);

/// The length of what a container, a logger or a Markdown quote put in front of the program's own text.
/// `previous` is how the line before began: a tag that both share is a prefix too.
std::size_t prefix_length(std::string_view line, std::string_view previous);

}  // namespace ortkit::diagnosis::log
