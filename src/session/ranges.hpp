#pragma once

#include <span>
#include <string>
#include <vector>

#include "ortkit/error.hpp"
#include "ortkit/options.hpp"
#include "ortkit/profile.hpp"
#include "session/model_file.hpp"

/// TensorRT builds an engine for a range of shapes, and left alone would build another, for minutes, inside
/// any run that falls outside it. So it gets its ranges first, and a run outside them is refused.
namespace ortkit::session {

/// The inputs that a caller gives, with `options.dimensions` applied.
std::vector<ValueSpec> sized_inputs(const ModelFile& model, const SessionOptions& options);

/// Checks a profile against a model. Throws `shape-profile`.
void check_profile_fits(const ShapeProfile& profile, const ModelFile& model, const SessionOptions& options);

/// Checks the profile of a listed backend that needs one, and leaves it only the ranges that it needs. A
/// wrong profile throws `Error`, and the lack of one `BackendFault`.
void settle_profile(std::vector<Backend>& backends, const ModelFile& model, const SessionOptions& options);

/// The profile of the listed backend that takes one. Empty if there is none.
ShapeProfile profile_among(std::span<const Backend> backends);

/// The `shape-profile` finding for an input outside its range. `model` is the source's file.
Finding outside_range(const std::string& input, const Shape& shape, const ShapeProfile& profile,
                      std::string_view model, bool is_compiled);

}  // namespace ortkit::session
