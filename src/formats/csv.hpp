#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "formats/table.hpp"
#include "ortkit/value.hpp"

/// Tables as tensors of [rows, columns]. A decimal comma is read where it can be nothing else. Reading throws
/// `file-invalid`, naming the line and the cell.
namespace ortkit::formats {

/// Above numbers, rows of text are skipped, and so is the unnamed first column that pandas adds; `note` is
/// told.
Value read_table(const Table& table, DType dtype, const std::function<void(std::string_view)>& note);

/// Where a heading is.
struct Column {
  std::size_t header = 0;  ///< Its row.
  std::size_t index = 0;
};

/// Those of `headings` that the table has, in any case. A number is never taken for one.
std::map<std::string, Column> find_columns(const Table& table, std::span<const std::string> headings);
Value read_column(const Table& table, const Column& column, DType dtype);

/// One column of strings, each a line as it is written.
Value read_lines(std::string_view text);

/// The last dimension makes the columns, unless it is the only one.
std::string write_csv(const Value& tensor);

}  // namespace ortkit::formats
