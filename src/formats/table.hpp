#pragma once

#include <cstddef>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace ortkit::formats {

/// Delimited text as cells, before they mean anything. It borrows the text, and holds only where each cell
/// starts. Empty rows are left out, and so are the empty cells that end a row.
class Table {
 public:
  /// Cells may be quoted as in RFC 4180, and are otherwise trimmed. The delimiter is the one that Excel's
  /// "sep=" line names, or else the first of tab, semicolon, comma and bar that the last row has outside
  /// quotes. Failing those it is any blank if `blanks_delimit`. Throws `file-invalid`.
  Table(std::string_view text, bool blanks_delimit);

  char delimiter() const { return delimiter_; }
  std::size_t rows() const { return rows_.size() - 1; }
  std::size_t width(std::size_t row) const { return rows_[row + 1] - rows_[row]; }
  /// Empty beyond the row's end.
  std::string cell(std::size_t row, std::size_t column) const;
  /// Where a row starts, from 1. The lines are counted anew, so it is for messages.
  std::size_t line(std::size_t row) const { return line_at(cells_[rows_[row]]); }
  /// The rows between others that had nothing but delimiters.
  std::size_t skipped_rows() const { return skipped_rows_; }

 private:
  std::string take_cell(std::string_view& left) const;
  std::size_t line_at(std::size_t offset) const;

  std::string_view text_;
  char delimiter_ = ',';
  std::deque<std::size_t> cells_;    // offsets in the text
  std::deque<std::size_t> rows_{0};  // each row's first cell, and then the number of cells
  std::size_t skipped_rows_ = 0;
};

/// Lines ended in any of the three ways. Empty ones at the end are dropped.
std::vector<std::string> split_lines(std::string_view text);

}  // namespace ortkit::formats
