#pragma once

#include "ortkit/value.hpp"

struct DLManagedTensorVersioned;  // from DLPack 1's dlpack.h, which only the caller needs

namespace ortkit {

/// Hands a numeric tensor, on the host or a device, to another library without a copy. The elements stay
/// alive until that library calls the result's deleter, which it must do once.
ORTKIT_API DLManagedTensorVersioned* to_dlpack(const Value& tensor);

/// Takes over another library's tensor without a copy, and calls its deleter when the last copy of the value
/// goes. It must be dense and row-major. If this throws `input-mismatch`, the tensor is still the caller's.
ORTKIT_API Value from_dlpack(DLManagedTensorVersioned* tensor);

}  // namespace ortkit
