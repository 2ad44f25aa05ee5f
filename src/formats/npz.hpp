#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ortkit/value.hpp"

/// NumPy's format for several arrays: a ZIP archive of .npy files. Reading throws `file-invalid`.
namespace ortkit::formats {

bool is_zip(std::span<const std::byte> bytes);

std::vector<std::string> npz_names(std::span<const std::byte> bytes);

/// One array, stored or compressed. `opaque` is as for `read_npy`.
Value read_npz(std::span<const std::byte> bytes, std::string_view name, DType opaque = DType::undefined);

/// Passes the file to `write`, piece by piece. Throws `limit-exceeded` for 4 GiB or more.
void write_npz(const Values& tensors, const std::function<void(std::span<const std::byte>)>& write);

}  // namespace ortkit::formats
