#include "formats/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "formats/invalid.hpp"

namespace ortkit::formats {
namespace {

char find_delimiter(std::string_view text, bool blanks_delimit) {
  text = text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
  std::string unquoted;
  bool quoted = false;
  for (auto letter = text.rbegin(); letter != text.rend() && (quoted || (*letter != '\n' && *letter != '\r'));
       ++letter) {
    quoted ^= *letter == '"';
    if (!quoted) unquoted += *letter;
  }
  for (const char candidate : {'\t', ';', ',', '|'}) {
    // A tab beside a comma or a semicolon only lines up the columns.
    const bool pads =
        candidate == '\t' && (text::contains(unquoted, "\t,") || text::contains(unquoted, "\t;"));
    if (!pads && unquoted.find(candidate) != std::string::npos) return candidate;
  }
  return blanks_delimit && text::contains(text::trim(unquoted), " ") ? ' ' : ',';
}

bool accept(std::string_view& left, char letter) {
  if (!left.starts_with(letter)) return false;
  left.remove_prefix(1);
  return true;
}

}  // namespace

Table::Table(std::string_view text, bool blanks_delimit) : text_(text) {
  const bool declared = text.starts_with("sep=") && text.find_first_of("\r\n") == 5;
  delimiter_ = declared ? text[4] : find_delimiter(text, blanks_delimit);
  std::size_t blank = 0;
  for (std::string_view left = text.substr(declared ? 5 : 0); !left.empty();) {
    const bool quoted = left.starts_with('"');
    std::size_t count = 0;
    std::size_t kept = 0;
    do {
      cells_.push_back(text.size() - left.size());
      ++count;
      if (!take_cell(left).empty()) kept = count;
    } while (accept(left, delimiter_));
    accept(left, '\r');
    accept(left, '\n');
    // A lone "" is how a table of one column writes an empty value, to tell it from an empty line.
    if (quoted && count == 1) kept = 1;
    cells_.resize(rows_.back() + kept);
    if (kept == 0) {
      blank += count > 1 && rows() > 0 ? 1 : 0;
      continue;
    }
    skipped_rows_ += std::exchange(blank, 0);
    rows_.push_back(cells_.size());
  }
}

std::string Table::cell(std::size_t row, std::size_t column) const {
  if (column >= width(row)) return {};
  std::string_view left = text_.substr(cells_[rows_[row] + column]);
  return take_cell(left);
}

std::string Table::take_cell(std::string_view& left) const {
  left.remove_prefix(std::min(left.find_first_not_of(' '), left.size()));
  const std::size_t start = text_.size() - left.size();
  std::string content;
  while (accept(left, '"')) {
    const std::size_t end = left.find('"');
    if (end == std::string_view::npos)
      invalid(fmt::format("a quote on line {} is never closed", line_at(start)));
    content += left.substr(0, end);
    left.remove_prefix(end + 1);
    if (left.starts_with('"')) content += '"';
  }
  std::size_t length = 0;
  for (const char letter : left) {
    if (letter == delimiter_ || letter == '\r' || letter == '\n') break;
    ++length;
  }
  content += text::trim(left.substr(0, length));
  left.remove_prefix(length);
  return content;
}

std::size_t Table::line_at(std::size_t offset) const {
  std::size_t line = 1;
  char previous = 0;
  for (const char letter : text_.substr(0, offset)) {
    if (letter == '\r' || (letter == '\n' && previous != '\r')) ++line;
    previous = letter;
  }
  return line;
}

std::vector<std::string> split_lines(std::string_view text) {
  std::vector<std::string> lines;
  text = text.substr(0, text.find_last_not_of("\r\n") + 1);
  while (!text.empty()) {
    text.remove_prefix(lines.emplace_back(text.substr(0, text.find_first_of("\r\n"))).size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
  }
  return lines;
}

}  // namespace ortkit::formats
