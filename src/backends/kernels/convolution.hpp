#pragma once

#include <mutex>
#include <vector>

#include "backends/kernels/routines.hpp"
#include "backends/kernels/work.hpp"

namespace ortkit::backends::kernels {

/// Weights beyond this many are taken not to stay in a second-level cache.
inline constexpr Index kCachedFloats = 96 * 1024;

/// How a convolution moves along one axis.
struct Axis {
  Index taps = 1;
  Index stride = 1;
  Index dilation = 1;
  Index before = 0;  ///< Padding.
  Index after = 0;

  /// How many inputs, padding included, this many outputs read.
  Index span(Index outputs) const { return (outputs - 1) * stride + (taps - 1) * dilation + 1; }
  bool is_padded() const { return before > 0 || after > 0; }
};

/// One run of a convolution, whose shapes agree and whose output is not empty.
///
/// The weights are as ONNX Runtime orders them: [out / block][in / block][row][column][in % block][out %
/// block]. For a depthwise one, or an input in the plain layout, they are [out / block][in][row][column][out
/// % block].
struct Convolution {
  Images<const float> input{};
  Images<float> output{};
  const float* weights = nullptr;
  Axis down{};
  Axis across{};
  bool depthwise = false;
  Finish finish{};  ///< For the whole output, not one plane.

  /// Applies `finish` to consecutive pixels of the plane that starts at `channel`.
  void finish_pixels(const Routines& routines, Index image, Index channel, Index first, Index count) const;
};

/// Weight by weight. Any convolution can be done so.
void convolve_directly(const Routines& routines, Convolution job, const Crew& crew);

/// A 3x3 convolution with a quarter of the multiplications, for weights that never change. It keeps them
/// transformed, at four times their size, from the first run on.
class Winograd {
 public:
  /// Whether it can do the job, and is faster at this size.
  static bool suits(const Convolution& job);

  /// Turns to the direct method if a NaN, an infinity or a huge value in the input would spoil outputs that
  /// do not depend on it.
  void convolve(const Routines& routines, const Convolution& job, const Crew& crew);

 private:
  std::once_flag transformed_;
  std::vector<float> storage_;
  float* weights_ = nullptr;  // [out / block][point][in][out % block]
};

}  // namespace ortkit::backends::kernels
