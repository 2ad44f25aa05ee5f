#include "formats/csv.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "formats/invalid.hpp"
#include "formats/unicode.hpp"
#include "tensor/dtype.hpp"
#include "tensor/element.hpp"

namespace ortkit::formats {
namespace {

using Note = std::function<void(std::string_view)>;

std::optional<tensor::Number> cell_number(std::string_view cell, bool as_real = true) {
  std::string spelt = text::lower(text::trim(cell));
  if (spelt == "true" || spelt == "false") return std::int64_t{spelt == "true" ? 1 : 0};
  if (spelt.starts_with("\u2212")) spelt.replace(0, 3, "-");
  if (spelt.starts_with('+')) spelt.erase(0, 1);
  std::ranges::replace(spelt, ',', '.');
  if (!as_real) {
    if (const auto integer = text::parse<std::int64_t>(spelt)) return *integer;
    if (const auto natural = text::parse<std::uint64_t>(spelt)) return *natural;
  }
  const auto real = text::parse<double>(spelt);
  if (!real || (!as_real && std::abs(*real) >= 0x1p53)) return std::nullopt;  // it may have been rounded
  return *real;
}

// Broader than a number, so that a first row of "50%" or "1,234.5" is an error and not a header.
bool looks_like_data(const std::string& cell) {
  const auto is_letter = [](char letter) { return (letter | 0x20) >= 'a' && (letter | 0x20) <= 'z'; };
  return cell_number(cell) || (cell.find_first_of("0123456789") < 4 && std::ranges::none_of(cell, is_letter));
}

// As pandas writes the names of unnamed columns: 0, 1, 2...
bool counts_columns(std::span<const std::string> cells) {
  std::size_t next = 0;
  return std::ranges::all_of(cells, [&](const std::string& cell) { return cell == std::to_string(next++); });
}

void drop_first_column(std::vector<Row>& rows) {
  for (Row& row : rows) row.cells.erase(row.cells.begin());
}

void drop_headers(std::vector<Row>& rows, const Note& note) {
  const auto is_header = [](const Row& row) {
    if (row.cells.size() == 1 && row.cells.front().empty()) return false;  // a missing value
    return (row.cells.front() + ' ').starts_with("# ") || std::ranges::none_of(row.cells, looks_like_data) ||
           (row.cells.front().empty() && counts_columns(std::span(row.cells).subspan(1)));
  };
  const auto data = std::ranges::find_if_not(rows, is_header);
  if (data == rows.end()) invalid("it has no row of numbers");
  const bool has_header = data != rows.begin();
  const bool indexed = has_header && std::prev(data)->cells.front().empty() &&
                       std::prev(data)->cells.size() == data->cells.size();
  if (has_header) note(fmt::format("skipped the header above line {}", data->line));
  rows.erase(rows.begin(), data);
  if (indexed) {
    note("skipped the first column, which has no name");
    drop_first_column(rows);
  }
  const auto is_fraction = [](const std::string& cell) { return text::contains(cell, "."); };
  if (!has_header && rows.size() > 1 && rows[0].cells.size() > 1 && counts_columns(rows[0].cells) &&
      std::ranges::any_of(rows[1].cells, is_fraction)) {
    note("took the first row (0, 1, ...) as data: if it is pandas' header, save with header=False");
  }
}

[[noreturn]] void bad_cell(const Row& row, std::string_view cell, std::string_view problem,
                           std::vector<std::string> fix = {}) {
  invalid(fmt::format("line {} has '{}', which {}", row.line, cell.substr(0, 40), problem), std::move(fix));
}

// "1,234" may be either number. A semicolon as the delimiter settles it, and so does a cell like "0,5".
void check_commas(const Table& table) {
  const auto could_group = [](std::string_view cell) {
    cell.remove_prefix(cell.starts_with('-') ? 1 : 0);
    const std::size_t comma = cell.find(',');
    return comma >= 1 && comma <= 3 && cell.size() == comma + 4 && !cell.starts_with('0');
  };
  std::optional<std::pair<const Row*, std::string_view>> first;
  bool settled = table.delimiter == ';';
  bool points = false;
  for (const Row& row : table.rows) {
    for (const std::string& cell : row.cells) {
      points |= text::contains(cell, ".");
      if (!text::contains(cell, ",") || !cell_number(cell)) continue;
      settled |= !could_group(cell);
      if (!first) first = {&row, cell};
    }
  }
  if (!first || (settled && !points)) return;
  bad_cell(*first->first, first->second,
           points ? "has a comma, while other cells have a point"
                  : "may have a decimal comma or a thousands separator",
           {"write numbers with a decimal point and no thousands separator"});
}

Shape table_shape(const std::vector<Row>& rows) {
  if (rows.empty()) invalid("it has no rows");
  const std::size_t width = rows.front().cells.size();
  for (const Row& row : rows) {
    if (row.cells.size() == width) continue;
    invalid(fmt::format("line {} has {} values, but line {} has {}", row.line, row.cells.size(),
                        rows.front().line, width),
            {"fill in empty cells; a missing float is nan",
             "if commas are decimal marks, use semicolons between the columns"});
  }
  return {static_cast<std::int64_t>(rows.size()), static_cast<std::int64_t>(width)};
}

Value table_strings(std::vector<Row>& rows) {
  std::size_t width = 0;
  for (const Row& row : rows) width = std::max(width, row.cells.size());
  std::vector<std::string> strings;
  for (Row& row : rows) {
    // Empty strings at the end of a row were dropped. The bound keeps one huge row from padding all the
    // others.
    row.cells.resize(std::min(width, row.cells.size() + 64));
    for (std::string& cell : row.cells) {
      if (!decode_utf8(cell)) bad_cell(row, cell, "is not UTF-8", {"save the file as UTF-8"});
      strings.push_back(std::move(cell));
    }
  }
  return Value::from_strings(std::move(strings), table_shape(rows));
}

std::string csv_cell(const Value& tensor, std::size_t index) {
  if (tensor.dtype() == DType::boolean) return tensor.bytes()[index] == std::byte{0} ? "0" : "1";
  if (tensor.dtype() != DType::string) return tensor::format_element(tensor, index);
  std::string quoted = "\"";
  for (const char letter : tensor.strings()[index]) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

}  // namespace

bool select_column(Table& table, std::string_view heading) {
  constexpr std::size_t most_title_rows = 10;
  std::vector<Row>& rows = table.rows;
  for (std::size_t i = 0; i < std::min(rows.size(), most_title_rows); ++i) {
    const std::vector<std::string>& cells = rows[i].cells;
    auto found = std::ranges::find(cells, heading);
    if (found == cells.end()) found = std::ranges::find(cells, text::lower(heading), text::lower);
    const auto column = static_cast<std::size_t>(found - cells.begin());
    // Where there is one column, only its first row can be told from data.
    if (column == cells.size() || (i > 0 && cells.size() == 1)) continue;
    if (std::ranges::count(cells, *found) > 1) bad_cell(rows[i], heading, "heads more than one column");
    const std::size_t width = cells.size();
    rows.erase(rows.begin(), rows.begin() + static_cast<std::ptrdiff_t>(i + 1));
    for (Row& row : rows) {
      if (row.cells.size() > width)
        invalid(
            fmt::format("line {} has {} values, but the header has {}", row.line, row.cells.size(), width),
            {"put quotes around cells that hold the delimiter"});
      row.cells = {column < row.cells.size() ? row.cells[column] : ""};
    }
    table.headed = true;
    return true;
  }
  return false;
}

Value read_csv(Table table, DType dtype, const Note& note) {
  std::vector<Row>& rows = table.rows;
  if (dtype == DType::string) return table_strings(rows);
  if (!table.headed) {
    const auto starts_empty = [](const Row& row) {
      return row.cells.size() > 1 && row.cells.front().empty();
    };
    if (!rows.empty() && std::ranges::all_of(rows, starts_empty)) drop_first_column(rows);
    drop_headers(rows, note);
  }
  Value tensor = Value::zeros(dtype, table_shape(rows));
  check_commas(table);
  const std::span<std::byte> bytes = tensor.mutable_bytes();
  const bool as_real = tensor::is_floating(dtype);
  std::size_t next = 0;
  for (const Row& row : rows) {
    for (const std::string& cell : row.cells) {
      if (cell.empty())
        invalid(fmt::format("line {} has an empty cell", row.line), {"fill it in; a missing float is nan"});
      const std::optional<tensor::Number> number = cell_number(cell, as_real);
      if (number && tensor::store_number(dtype, bytes, next++, *number)) continue;
      if (!cell_number(cell)) bad_cell(row, cell, "is not a number");
      throw Error({.code = Code::input_mismatch,
                   .summary = fmt::format("line {} has '{}', which does not fit {}", row.line, cell,
                                          to_string(dtype))});
    }
  }
  return tensor;
}

std::string write_csv(const Value& tensor) {
  const std::size_t width = tensor.shape().size() < 2 ? 1 : static_cast<std::size_t>(tensor.shape().back());
  std::string out;
  for (std::size_t i = 0, count = tensor.size(); i < count; ++i) {
    out += csv_cell(tensor, i);
    out += (i + 1) % width == 0 ? '\n' : ',';
  }
  return out;
}

}  // namespace ortkit::formats
