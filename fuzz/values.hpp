#pragma once

#include <algorithm>
#include <array>

#include "fuzz/target.hpp"
#include "ortkit/value.hpp"
#include "tensor/dtype.hpp"
#include "tensor/shape.hpp"

namespace ortkit::fuzz {

/// One of the things that a model may declare of an input.
inline ValueSpec choose_spec(unsigned choice) {
  const auto of = [](DType dtype, const Shape& sizes) {
    ValueSpec spec{.dtype = dtype, .dims = std::vector<Dim>()};
    for (const std::int64_t size : sizes) spec.dims->push_back({size});
    return spec;
  };
  const ValueSpec floats{.dtype = DType::float32};
  const ValueSpec map{.kind = Kind::map, .dtype = DType::int64, .inner = {floats}};
  const std::array others{
      of(DType::float32, {-1, 3, -1, -1}),
      of(DType::uint8, {1, 8, 8, 3}),
      of(DType::float32, {-1, 2}),
      of(DType::int16, {1, -1}),
      of(DType::int64, {}),
      of(DType::string, {-1, 1}),
      ValueSpec{.dtype = DType::float32, .optional = true},
      ValueSpec{.kind = Kind::sequence, .inner = {floats}},
      ValueSpec{.kind = Kind::sequence, .inner = {floats}, .optional = true},
      map,
      ValueSpec{.kind = Kind::map, .dtype = DType::string, .inner = {of(DType::string, {})}},
      ValueSpec{.kind = Kind::sequence, .inner = {map}}};
  ValueSpec spec =
      choice < 32 ? ValueSpec{.dtype = static_cast<DType>(choice)} : others[(choice - 32) % others.size()];
  spec.name = "x";
  return spec;
}

/// That a value holds what its shape calls for.
inline void require_whole(const Value& value) {
  if (value.kind() == Kind::sequence) std::ranges::for_each(value.items(), require_whole);
  if (value.kind() == Kind::map) require(value.keys().size() == value.values().size());
  if (value.kind() != Kind::tensor) return;
  if (value.dtype() == DType::string)
    return require(value.strings().size() == tensor::element_count(value.shape()));
  require(value.bytes().size() == tensor::byte_count(value.dtype(), value.shape()));
}

}  // namespace ortkit::fuzz
