#pragma once

#include <span>

#include "line.hpp"

namespace ocr {

/// Puts lines in reading order, however the page is turned: columns of prose one after another, and
/// anything else, such as a table, row by row.
void sort_for_reading(std::span<Line> lines);

}  // namespace ocr
