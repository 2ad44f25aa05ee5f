#pragma once

#include "cli/report.hpp"
#include "ortkit/compile.hpp"

namespace ortkit::cli {

/// Adds a compiled model's record: to the JSON as `compiled`, just as it is stored, and to the text as a
/// table.
void describe_compilation(const Compilation& record, Report& report);

/// Adds a table of a profile's ranges to the text.
void describe_profile(const ShapeProfile& profile, Report& report);

}  // namespace ortkit::cli
