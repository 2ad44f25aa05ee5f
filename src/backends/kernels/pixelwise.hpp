#pragma once

#include "backends/kernels/routines.hpp"
#include "backends/kernels/work.hpp"

/// Operators that ONNX Runtime has only in the plain layout. Their shapes must agree.
namespace ortkit::backends::kernels {

enum class Arithmetic { add, multiply };

/// The operands broadcast along every axis but the channels'.
void combine(const Routines& routines, Arithmetic arithmetic, const Images<const float>& left,
             const Images<const float>& right, const Images<float>& output, const Crew& crew);

/// DepthToSpace in its default order, where whole blocks of channels move together.
void depth_to_space(const Routines& routines, const Images<const float>& input, Index factor,
                    const Images<float>& output, const Crew& crew);

}  // namespace ortkit::backends::kernels
