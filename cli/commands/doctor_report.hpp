#pragma once

#include <filesystem>

#include "cli/report.hpp"
#include "diagnosis/machine/checks.hpp"
#include "tools/doctor/examine.hpp"

namespace ortkit::cli {

/// With `asked`, every backend must work. Otherwise the CPU must, and those that are not built get one line.
void report_examination(const tools::doctor::Examination& examination, bool asked, Report& report);

void report_library(const std::filesystem::path& file, const diagnosis::machine::LibraryVerdict& result,
                    Report& report);

/// Writes the user's home folder as "~" throughout, so that the report names nobody.
void hide_home(Report& report);

}  // namespace ortkit::cli
