#include "tensor/shape.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <limits>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "ortkit/error.hpp"
#include "tensor/dtype.hpp"

namespace ortkit {
namespace tensor {

std::size_t element_count(std::span<const std::int64_t> shape) {
  // Leaves room to multiply by the widest element's bits.
  constexpr auto most = static_cast<std::int64_t>(std::numeric_limits<std::size_t>::max() / 256);
  if (std::ranges::any_of(shape, [](std::int64_t size) { return size < 0; })) {
    throw Error({.code = Code::input_mismatch,
                 .subject = format_shape(shape),
                 .summary = fmt::format("the shape {} has a negative size", format_shape(shape))});
  }
  if (std::ranges::count(shape, 0) > 0) return 0;
  std::int64_t count = 1;
  for (const std::int64_t size : shape) {
    if (count > most / size) {
      throw Error(
          {.code = Code::limit_exceeded,
           .subject = format_shape(shape),
           .summary = fmt::format("the shape {} has more than {} elements", format_shape(shape), most)});
    }
    count *= size;
  }
  return static_cast<std::size_t>(count);
}

std::size_t byte_count(DType dtype, std::span<const std::int64_t> shape) {
  return (element_count(shape) * bit_width(dtype) + 7) / 8;
}

void check_limits(DType dtype, std::span<const std::int64_t> shape) {
  limit::check(limit::rank, shape.size(), "the shape has");
  const std::size_t bytes =
      dtype == DType::string ? element_count(shape) * sizeof(std::string) : byte_count(dtype, shape);
  if (bytes > limit::value(limit::tensor_bytes))
    limit::refuse(limit::tensor_bytes, bytes,
                  fmt::format("{}{} takes", to_string(dtype), format_shape(shape)));
}

std::string format_shape(std::span<const std::int64_t> shape) {
  return fmt::format("[{}]", fmt::join(shape, ", "));
}

std::string format_dims(std::span<const std::int64_t> shape) {
  return shape.empty() ? "scalar" : fmt::format("{}", fmt::join(shape, "x"));
}

std::optional<Shape> parse_dims(std::string_view dims) {
  Shape shape;
  const std::string lowered = text::lower(dims);
  if (lowered == "scalar") return shape;
  for (const std::string_view piece : text::split(lowered, text::contains(lowered, ",") ? ',' : 'x')) {
    const auto size = text::parse<std::int64_t>(text::trim(piece));
    if (!size || *size < 0) return std::nullopt;
    shape.push_back(*size);
  }
  limit::check(limit::rank, shape.size(), "the shape has");
  return shape;
}

std::optional<Shape> fixed_shape(const ValueSpec& spec) {
  if (spec.kind != Kind::tensor || !spec.dims) return std::nullopt;
  Shape shape;
  for (const Dim& dim : *spec.dims) {
    if (dim.size < 0) return std::nullopt;
    shape.push_back(dim.size);
  }
  return shape;
}

bool fits(const ValueSpec& spec, std::span<const std::int64_t> shape) {
  return !spec.dims || std::ranges::equal(*spec.dims, shape, [](const Dim& dim, std::int64_t size) {
    return size >= 0 && (dim.size < 0 || dim.size == size);
  });
}

std::vector<std::string> names_of(std::span<const ValueSpec> specs) {
  std::vector<std::string> names;
  names.reserve(specs.size());
  for (const ValueSpec& spec : specs) names.push_back(spec.name);
  return names;
}

}  // namespace tensor

std::string to_string(const ValueSpec& spec) {
  const std::string inner = spec.inner.empty() ? "?" : to_string(spec.inner.front());
  std::string type(to_string(spec.dtype));
  if (spec.kind == Kind::sequence) {
    type = fmt::format("sequence<{}>", inner);
  } else if (spec.kind == Kind::map) {
    type = fmt::format("map<{}, {}>", type, inner);
  } else if (spec.dims) {
    std::vector<std::string> dims;
    for (const Dim& dim : *spec.dims) {
      dims.push_back(dim.size >= 0 ? std::to_string(dim.size) : dim.name.empty() ? "?" : dim.name);
    }
    type += fmt::format("[{}]", text::join(dims));
  }
  return spec.optional ? fmt::format("optional<{}>", type) : type;
}

}  // namespace ortkit
