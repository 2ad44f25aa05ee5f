#include "formats/csv.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "base/utf8.hpp"
#include "formats/invalid.hpp"
#include "formats/unicode.hpp"
#include "tensor/dtype.hpp"
#include "tensor/element.hpp"
#include "tensor/shape.hpp"

namespace ortkit::formats {
namespace {

using Note = std::function<void(std::string_view)>;

// The part of a table that holds data: what is below `top`, from the column `left` on.
struct Block {
  const Table& table;
  std::size_t top = 0;
  std::size_t left = 0;
  bool one_column = false;

  std::size_t width(std::size_t row) const { return one_column ? 1 : table.width(row) - left; }
  std::string cell(std::size_t row, std::size_t column) const { return table.cell(row, left + column); }

  template <class Test>
  bool any_cell(std::size_t row, const Test& test) const {
    for (std::size_t column = 0; column < width(row); ++column) {
      if (test(cell(row, column))) return true;
    }
    return false;
  }

  // Calls `visit(row, cell)`.
  template <class Visit>
  void for_each_cell(const Visit& visit) const {
    for (std::size_t row = top; row < table.rows(); ++row) {
      for (std::size_t column = 0, count = width(row); column < count; ++column)
        visit(row, cell(row, column));
    }
  }

  [[noreturn]] void refuse(std::size_t row, std::string_view content, std::string_view problem,
                           std::vector<std::string> fix = {}) const {
    invalid(fmt::format("line {} has '{}', which {}", table.line(row), text::shortened(content, 40), problem),
            std::move(fix));
  }
};

std::optional<tensor::Number> cell_number(std::string_view cell, bool as_real = true) {
  if (const auto plain = as_real ? text::parse<double>(cell) : std::nullopt) return *plain;
  std::string spelt = text::lower(text::trim(cell));
  if (spelt == "true" || spelt == "false") return std::int64_t{spelt == "true" ? 1 : 0};
  if (spelt.starts_with("\u2212")) spelt.replace(0, 3, "-");
  if (spelt.starts_with('+') && !spelt.starts_with("+-")) spelt.erase(0, 1);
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
  double unused = 0;
  const auto [end, problem] = std::from_chars(cell.data(), cell.data() + cell.size(), unused);
  if (problem == std::errc::result_out_of_range && end == cell.data() + cell.size()) return true;
  return cell_number(cell) || (cell.find_first_of("0123456789") < 4 && std::ranges::none_of(cell, is_letter));
}

// As pandas writes the names of unnamed columns: 0, 1, 2...
bool counts_columns(const Block& block, std::size_t row, std::size_t first) {
  for (std::size_t column = first; column < block.width(row); ++column) {
    if (block.cell(row, column) != std::to_string(column - first)) return false;
  }
  return true;
}

bool is_header(const Block& block, std::size_t row) {
  const std::string first = block.cell(row, 0);
  if (block.width(row) == 1 && first.empty()) return false;  // a missing value
  return (first + ' ').starts_with("# ") || !block.any_cell(row, looks_like_data) ||
         (first.empty() && counts_columns(block, row, 1));
}

Block below_headers(const Table& table, const Note& note) {
  Block block{.table = table, .left = 1};
  for (std::size_t row = 0; row < table.rows() && block.left > 0; ++row) {
    if (table.width(row) == 1 || !table.cell(row, 0).empty()) block.left = 0;  // no empty first column
  }
  while (block.top < table.rows() && is_header(block, block.top)) ++block.top;
  if (block.top == table.rows()) invalid("it has no row of numbers");
  const auto is_fraction = [](const std::string& cell) { return text::contains(cell, "."); };
  if (block.top > 0) {
    note(fmt::format("skipped the header above line {}", table.line(block.top)));
    const std::size_t names = block.width(block.top - 1);
    const std::size_t values = block.width(block.top);
    if (names == values && block.cell(block.top - 1, 0).empty()) {
      note("skipped the first column, which has no name");
      ++block.left;
    } else if (names != values && names > 1 && !block.cell(block.top - 1, 0).starts_with('#')) {
      note(fmt::format("took {} columns, although the header has {}", values, names));
    }
  } else if (table.rows() > 1 && block.width(0) > 1 && counts_columns(block, 0, 0) &&
             block.any_cell(1, is_fraction)) {
    note("took the first row (0, 1, ...) as data: if it is pandas' header, save with header=False");
  }
  return block;
}

// "1,234" may be either number. A semicolon as the delimiter settles it, and so does a cell like "0,5".
void check_commas(const Block& block) {
  const auto could_group = [](std::string_view cell) {
    cell.remove_prefix(cell.starts_with('-') ? 1 : 0);
    const std::size_t comma = cell.find(',');
    return comma >= 1 && comma <= 3 && cell.size() == comma + 4 && !cell.starts_with('0');
  };
  std::size_t first_row = 0;
  std::string first;
  bool settled = block.table.delimiter() == ';';
  bool points = false;
  block.for_each_cell([&](std::size_t row, const std::string& cell) {
    points |= text::contains(cell, ".");
    if (!text::contains(cell, ",") || !cell_number(cell)) return;
    settled |= !could_group(cell);
    if (!first.empty()) return;
    first_row = row;
    first = cell;
  });
  if (first.empty() || (settled && !points)) return;
  block.refuse(first_row, first,
               points ? "has a comma, while other cells have a point"
                      : "may have a decimal comma or a thousands separator",
               {"write numbers with a decimal point and no thousands separator"});
}

// Every row must be as wide as the row `like`, or up to `slack` cells narrower.
Shape block_shape(const Block& block, std::size_t like, std::size_t slack) {
  const Table& table = block.table;
  if (block.top == table.rows()) invalid("it has no rows");
  const std::size_t width = block.width(like);
  for (std::size_t row = block.top; row < table.rows(); ++row) {
    if (block.width(row) <= width && block.width(row) + slack >= width) continue;
    invalid(fmt::format("line {} has {} values, but line {} has {}", table.line(row), block.width(row),
                        table.line(like), width),
            {"fill in empty cells; a missing float is nan",
             "if commas are decimal marks, use semicolons between the columns"});
  }
  return {static_cast<std::int64_t>(table.rows() - block.top), static_cast<std::int64_t>(width)};
}

Value block_strings(const Block& block) {
  std::size_t widest = block.top;
  for (std::size_t row = block.top; row < block.table.rows(); ++row) {
    if (block.width(row) > block.width(widest)) widest = row;
  }
  // Empty strings at the end of a row were dropped. The bound keeps one huge row from padding all the others.
  const Shape shape = block_shape(block, widest, 64);
  tensor::check_limits(DType::string, shape);
  std::vector<std::string> strings;
  strings.reserve(tensor::element_count(shape));
  for (std::size_t row = block.top; row < block.table.rows(); ++row) {
    for (std::size_t column = 0; column < block.width(widest); ++column) {
      const std::string& cell = strings.emplace_back(block.cell(row, column));
      if (!decode_utf8(cell)) block.refuse(row, cell, "is not UTF-8", {"save the file as UTF-8"});
    }
  }
  return Value::from_strings(std::move(strings), shape);
}

Value block_numbers(const Block& block, DType dtype) {
  Value tensor = Value::zeros(dtype, block_shape(block, block.top, 0));
  check_commas(block);
  const std::span<std::byte> bytes = tensor.mutable_bytes();
  const bool as_real = tensor::is_floating(dtype);
  std::size_t next = 0;
  block.for_each_cell([&](std::size_t row, const std::string& cell) {
    const std::optional<tensor::Number> number = cell_number(cell, as_real);
    if (number && tensor::store_number(dtype, bytes, next++, *number)) return;
    const std::size_t line = block.table.line(row);
    if (cell.empty())
      invalid(fmt::format("line {} has an empty cell", line), {"fill it in; a missing float is nan"});
    if (!cell_number(cell)) block.refuse(row, cell, "is not a number");
    throw Error({.code = Code::input_mismatch,
                 .summary = fmt::format("line {} has '{}', which does not fit {}", line,
                                        text::shortened(cell, 40), to_string(dtype))});
  });
  return tensor;
}

std::string csv_cell(const Value& tensor, std::size_t index) {
  if (tensor.dtype() == DType::boolean) return tensor.bytes()[index] == std::byte{0} ? "0" : "1";
  if (tensor.dtype() != DType::string) return tensor::format_element(tensor, index);
  std::string quoted = "\"";
  for (const char letter : tensor.strings()[index]) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

}  // namespace

Value read_table(const Table& table, DType dtype, const Note& note) {
  return dtype == DType::string ? block_strings({table}) : block_numbers(below_headers(table, note), dtype);
}

std::map<std::string, Column> find_columns(const Table& table, std::span<const std::string> headings) {
  constexpr std::size_t most_title_rows = 10;
  std::set<std::string> wanted;
  for (const std::string& heading : headings) {
    if (!cell_number(heading)) wanted.insert(text::lower(heading));  // PyTorch has named inputs "0" and "1"
  }
  std::map<std::string, Column> columns;
  for (std::size_t row = 0; !wanted.empty() && row < std::min(table.rows(), most_title_rows); ++row) {
    // Where there is one column, only its first row can be told from data.
    if (row > 0 && table.width(row) == 1) continue;
    std::multimap<std::string, std::size_t> places;
    std::map<std::string, std::string> spellings;
    for (std::size_t index = 0; index < table.width(row); ++index) {
      const std::string cell = table.cell(row, index);
      if (!wanted.contains(text::lower(cell))) continue;
      places.emplace(cell, index);
      spellings.emplace(text::lower(cell), cell);
    }
    for (const std::string& heading : headings) {
      const auto spelling = spellings.find(text::lower(heading));
      if (spelling == spellings.end() || columns.contains(heading)) continue;
      const std::string& cell = places.contains(heading) ? heading : spelling->second;
      if (places.count(cell) > 1) Block{table}.refuse(row, cell, "heads more than one column");
      columns[heading] = {row, places.find(cell)->second};
    }
  }
  return columns;
}

Value read_column(const Table& table, const Column& column, DType dtype) {
  const Block block{.table = table, .top = column.header + 1, .left = column.index, .one_column = true};
  for (std::size_t row = block.top; row < table.rows(); ++row) {
    if (table.width(row) <= table.width(column.header)) continue;
    invalid(fmt::format("line {} has {} values, but the header has {}", table.line(row), table.width(row),
                        table.width(column.header)),
            {"put quotes around cells that hold the delimiter"});
  }
  return dtype == DType::string ? block_strings(block) : block_numbers(block, dtype);
}

Value read_lines(std::string_view text) {
  std::vector<std::string> lines = split_lines(text);
  if (lines.empty()) invalid("it has no rows");
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (!decode_utf8(lines[i]))
      invalid(fmt::format("line {} is not UTF-8", i + 1), {"save the file as UTF-8"});
  }
  const Shape shape{std::ssize(lines), 1};
  return Value::from_strings(std::move(lines), shape);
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
