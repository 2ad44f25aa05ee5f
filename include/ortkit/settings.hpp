#pragma once

#include <string_view>

#include "ortkit/export.hpp"
#include "ortkit/options.hpp"

namespace ortkit {

/// Sets an option from text, as the command's --option does. `key` is "session.MEMBER" or, for a listed
/// backend, "BACKEND.MEMBER". A member that is a list gains an entry, and one that is a map takes its key as
/// in "session.dimensions.batch". Throws `option-invalid`, and then changes nothing.
ORTKIT_API void set_option(SessionOptions& options, std::string_view key, std::string_view value);

}  // namespace ortkit
