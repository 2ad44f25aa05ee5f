#pragma once

#include <string>
#include <string_view>

/// Where a word of decoded text starts and ends, when a line's end may fall anywhere in it.
namespace ortkit::diagnosis::log {

/// Without the blanks, line ends and quotes around it.
std::string_view unquote(std::string_view text);

/// Whether it has no blanks, but for those beside a line's end.
bool is_one_word(std::string_view text);

/// The word or quoted text at either end. A `library` goes on over a line's end until its name is whole.
std::string_view first_word(std::string_view text, bool library);
std::string_view last_word(std::string_view text, bool library);
std::string_view first_number(std::string_view text);
std::string_view first_line(std::string_view text);

/// Sentences that span lines, as one line.
std::string unwrap(std::string_view text);
/// A word that spans lines, as one word.
std::string rejoin(std::string_view text);

}  // namespace ortkit::diagnosis::log
