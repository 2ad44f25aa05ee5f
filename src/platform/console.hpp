#pragma once

#include <string_view>

namespace ortkit::platform {

enum class Stream { input, output, errors };

bool is_terminal(Stream stream);

/// Keeps standard output for `write_output` alone. Whatever else prints there, such as a native library, is
/// sent to standard error from now on. A closed pipe becomes a failed write in place of a signal.
void reserve_output();

/// Unbuffered. False if it could not all be written.
bool write_output(std::string_view text);
void write_errors(std::string_view text);

}  // namespace ortkit::platform
