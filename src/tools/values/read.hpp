#pragma once

#include <filesystem>
#include <functional>
#include <string_view>
#include <vector>

#include "ortkit/value.hpp"

namespace ortkit::tools {

/// Receives what the user should know about a file, such as that its numbers were converted.
using Notes = std::function<void(std::string_view)>;

/// Reads a file, recognised by its content, as the kind of value that `spec` declares. Where the format has
/// element types, they are the file's. Throws `file-invalid` or `input-mismatch`, naming the file.
Value read_value(const std::filesystem::path& file, const ValueSpec& spec, const Notes& note = {});

/// The same, with numbers converted to the input's type where that harms none of them.
Value read_input(const std::filesystem::path& file, const ValueSpec& input, const Notes& note = {});

/// What a folder holds, but for hidden files, with numbers in names ordered by value: 9 comes before 10.
std::vector<std::filesystem::path> list_folder(const std::filesystem::path& folder);

}  // namespace ortkit::tools
