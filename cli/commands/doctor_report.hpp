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

/// Takes the user's home folder and the machine's name out of every part of a report.
void anonymise(Report& report);

}  // namespace ortkit::cli
