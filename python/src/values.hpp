#pragma once

#include <optional>

#include "module.hpp"
#include "ortkit/value.hpp"

namespace ortkit::python {

/// A view of a NumPy array, which it keeps alive. Nothing unless it is numeric, dense, aligned and in this
/// machine's byte order: python/ortkit/_values.py converts everything else.
std::optional<Value> view_of_array(nb::handle object);

/// From a dict of names to `_native.Value`.
Values values_of(const nb::dict& values);

/// An array, a list, a dict, None, or an `ortkit.Tensor` for what NumPy cannot hold. Numbers are not copied.
nb::object to_object(const Value& value);
nb::dict to_objects(const Values& values);

/// Adds `from_dlpack` and `to_dlpack`.
void define_dlpack(nb::class_<Value>& value);

}  // namespace ortkit::python
