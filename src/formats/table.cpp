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

class TableParser {
 public:
  TableParser(std::string_view text, char delimiter) : left_(text), ends_{delimiter, '\r', '\n'} {}

  Table table() {
    Table table{ends_.front()};
    std::size_t blank = 0;
    while (!left_.empty()) {
      Row row{line_};
      const bool quoted = left_.starts_with('"');
      do {
        row.cells.push_back(cell());
      } while (accept(ends_.front()));
      accept('\r');
      accept('\n');
      ++line_;
      const std::size_t cells = row.cells.size();
      // A lone "" is how a table of one column writes an empty value, to tell it from an empty line.
      while (!row.cells.empty() && row.cells.back().empty() && !(quoted && cells == 1)) row.cells.pop_back();
      if (row.cells.empty()) {
        blank += cells > 1 && !table.rows.empty() ? 1 : 0;
        continue;
      }
      table.skipped_rows += std::exchange(blank, 0);
      table.rows.push_back(std::move(row));
    }
    return table;
  }

 private:
  bool accept(char letter) {
    if (!left_.starts_with(letter)) return false;
    left_.remove_prefix(1);
    return true;
  }

  std::string_view take_until(std::string_view stops) {
    const std::string_view taken = left_.substr(0, left_.find_first_of(stops));
    left_.remove_prefix(taken.size());
    return taken;
  }

  std::string cell() {
    left_.remove_prefix(std::min(left_.find_first_not_of(' '), left_.size()));
    std::string content;
    while (accept('"')) {
      content += take_until("\"");
      if (!accept('"')) invalid(fmt::format("a quote on line {} is never closed", line_));
      if (left_.starts_with('"')) content += '"';
    }
    line_ += static_cast<std::size_t>(std::ranges::count(content, '\n'));
    return content.append(text::trim(take_until(ends_)));
  }

  std::string_view left_;
  std::string ends_;  // of a cell: the delimiter, then those of a line
  std::size_t line_ = 1;
};

}  // namespace

Table parse_table(std::string_view text, bool blanks_delimit) {
  const bool declared = text.starts_with("sep=") && text.find_first_of("\r\n") == 5;
  const char delimiter = declared ? text[4] : find_delimiter(text, blanks_delimit);
  return TableParser(text.substr(declared ? 5 : 0), delimiter).table();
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
