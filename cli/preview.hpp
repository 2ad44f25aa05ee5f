#pragma once

#include <string>
#include <vector>

#include "cli/report.hpp"
#include "ortkit/value.hpp"

namespace ortkit::cli {

/// A few printable lines that show what a value holds: all of a small one, or the start and the range.
std::vector<std::string> preview(const Value& value);

/// `name`, `dtype` and `shape`. What is not a tensor has its declared type as `dtype`, and a null `shape`.
Json describe_value(const ValueSpec& spec, const Value& value);

}  // namespace ortkit::cli
