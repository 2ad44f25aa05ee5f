#pragma once

#include <vector>

#include "c_api/guard.hpp"
#include "ortkit/value.hpp"

struct ortkit_value : ortkit::c_api::Pinned {
  explicit ortkit_value(ortkit::Value held);

  ortkit::Value value;
  std::vector<const char*> strings;
  std::vector<size_t> lengths;
  ortkit_contents contents{};
};

namespace ortkit::c_api {

/// Both throw for what no tensor has. The shape is a view of the caller's array.
DType dtype_argument(ortkit_dtype dtype);
std::span<const std::int64_t> shape_argument(const std::int64_t* shape, std::size_t rank);

}  // namespace ortkit::c_api
