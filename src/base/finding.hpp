#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "ortkit/error.hpp"

namespace ortkit {

/// Whose fault a finding is. The number is the command's exit status.
enum class Blame { comparison = 1, caller, model, machine, run };

constexpr Blame blame(Code code) { return static_cast<Blame>(static_cast<int>(code) / 100); }

std::optional<Code> parse_code(std::string_view name);

/// Root causes first: caller, model file, runtime, backend not built, libraries, driver, GPU, run. Stable.
void sort_findings(std::vector<Finding>& findings);

}  // namespace ortkit
