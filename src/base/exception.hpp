#pragma once

#include "ortkit/error.hpp"

namespace ortkit {

/// The `std::exception` that is being handled, as an `Error`.
Error current_error();

}  // namespace ortkit
