#pragma once

#include <span>

#include "cli/report.hpp"
#include "tools/operators/operators.hpp"

namespace ortkit::cli {

/// The `operators` of one of bench's results.
Json operators_to_json(std::span<const tools::OperatorTime> times);

/// Adds a table for each of bench's results that has `operators`.
void print_operator_tables(Report& report);

}  // namespace ortkit::cli
