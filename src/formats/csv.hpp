#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "formats/table.hpp"
#include "ortkit/value.hpp"

namespace ortkit::formats {

/// Leaves only the column with this heading, in any case, and only the rows below it. False, with no change,
/// if there is none.
bool select_column(Table& table, std::string_view heading);

/// A tensor of [rows, columns]. Above numbers, rows of text are skipped, and so is the unnamed first column
/// that pandas adds; `note` is told. A decimal comma is read where it can be nothing else. Throws
/// `file-invalid`, naming the line and the cell.
Value read_csv(Table table, DType dtype, const std::function<void(std::string_view)>& note);

/// The last dimension makes the columns, unless it is the only one.
std::string write_csv(const Value& tensor);

}  // namespace ortkit::formats
