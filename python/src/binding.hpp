#pragma once

#include "module.hpp"
#include "ortkit/binding.hpp"

namespace ortkit::python {

/// A `_native.Binding`. Looking at the buffers of one that is `on_cpu` never waits, so it keeps the GIL.
nb::object wrap_binding(Binding binding, bool on_cpu);

}  // namespace ortkit::python
