#pragma once

#include "backends/kernels/routines.hpp"
#include "runtime/runtime.hpp"

/// The kernels as ONNX Runtime's custom operators. Each has the attribute `threads`.
///
///   BlockedConv(x, weights, bias?, sum?, scale?, shift?)
///       `window`: the strides, the dilations and the four pads. `same`: 1 or 2 to pad as SAME_UPPER or
///       SAME_LOWER does. `depthwise`. `activation`: an `Activation::Kind`, with `alpha` and `beta`.
///   BlockedAdd(a, b), BlockedMul(a, b)
///   BlockedDepthToSpace(x), with `blocksize`
namespace ortkit::backends::kernels {

inline constexpr const char* kDomain = "ortkit.kernels";

/// The operators for one runtime. They are never released, as the runtime is not.
OrtCustomOpDomain* make_domain(const runtime::Runtime& ort, const Routines& routines);

}  // namespace ortkit::backends::kernels
