#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ortkit/error.hpp"

namespace ortkit {

/// The `std::exception` that is being handled, as an `Error`.
Error current_error();

/// Throws `option-invalid`.
[[noreturn]] void invalid_option(std::string_view subject, std::string summary,
                                 std::vector<std::string> fix = {});

}  // namespace ortkit
