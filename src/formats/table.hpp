#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

/// Delimited text as cells, before they mean anything.
namespace ortkit::formats {

struct Row {
  std::size_t line = 0;  ///< Where it starts, from 1.
  std::vector<std::string> cells{};
};

struct Table {
  char delimiter = ',';
  /// Without empty rows, and without the empty cells that end a row.
  std::vector<Row> rows{};
  bool headed = false;           ///< Its header has been found and removed, so every row is data.
  std::size_t skipped_rows = 0;  ///< Those between others that had nothing but delimiters.
};

/// Cells may be quoted as in RFC 4180, and are otherwise trimmed. The delimiter is the one that Excel's
/// "sep=" line names, or else the first of tab, semicolon, comma and bar that the last row has outside
/// quotes. Failing those it is any blank if `blanks_delimit`. Throws `file-invalid`.
Table parse_table(std::string_view text, bool blanks_delimit);

/// Lines ended in any of the three ways. Empty ones at the end are dropped.
std::vector<std::string> split_lines(std::string_view text);

}  // namespace ortkit::formats
