#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ortkit/spec.hpp"

namespace ortkit::tensor {

/// Both throw `input-mismatch` for a negative size, and `limit-exceeded` for more than can be addressed.
std::size_t element_count(std::span<const std::int64_t> shape);
std::size_t byte_count(DType dtype, std::span<const std::int64_t> shape);

/// For before a tensor is allocated. Throws `limit-exceeded` for its rank or its size.
void check_limits(DType dtype, std::span<const std::int64_t> shape);

/// "[1, 3, 48, 320]".
std::string format_shape(std::span<const std::int64_t> shape);
/// "1x3x48x320", as the command line spells it. A scalar is "scalar".
std::string format_dims(std::span<const std::int64_t> shape);
/// The inverse of `format_dims`, which also takes commas.
std::optional<Shape> parse_dims(std::string_view dims);

/// The shape of a tensor whose every dimension is declared.
std::optional<Shape> fixed_shape(const ValueSpec& spec);
/// Whether the rank and the fixed dimensions are as declared.
bool fits(const ValueSpec& spec, std::span<const std::int64_t> shape);

std::vector<std::string> names_of(std::span<const ValueSpec> specs);

}  // namespace ortkit::tensor
