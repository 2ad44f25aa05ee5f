#pragma once

#include <cstddef>
#include <cstdint>

/// The innermost loops, compiled once for each instruction set.
///
/// They work in ONNX Runtime's blocked layout, where an image is [channels / block][height][width][block]. A
/// "plane" is one block of channels, and every distance is counted in floats.
namespace ortkit::backends::kernels {

/// How many pixels' sums are kept in registers together.
inline constexpr std::ptrdiff_t kPixelsAtOnce = 6;

/// For each pixel and output channel, a sum over steps: `input[pixels[p] + steps[s]]` times the next weights.
struct Product {
  /// What one step reads.
  enum class Step {
    block,      ///< A block of input channels, for all output channels.
    channel,    ///< One input channel, for all output channels.
    depthwise,  ///< Each output channel's own input channel. There is one plane.
  };

  Step step = Step::block;
  const float* input = nullptr;
  const std::ptrdiff_t* pixels = nullptr;  ///< Valid up to the next multiple of `kPixelsAtOnce`.
  std::ptrdiff_t pixel_count = 0;
  const std::ptrdiff_t* steps = nullptr;
  std::ptrdiff_t step_count = 0;
  const float* weights = nullptr;
  std::ptrdiff_t weight_plane = 0;
  float* output = nullptr;
  std::ptrdiff_t output_plane = 0;
  std::ptrdiff_t planes = 0;
  std::ptrdiff_t ahead = 0;  ///< From these weights to those to fetch meanwhile, or 0.
};

struct Activation {
  enum class Kind : std::int64_t { none, clip, leaky_relu, hard_sigmoid, hard_swish, silu };

  Kind kind = Kind::none;
  float alpha = 0;  ///< A slope, or the lower bound.
  float beta = 0;   ///< An offset, or the upper bound.
};

/// `activation(x + bias + sum) * scale + shift`, in one plane. Each pointer may be null.
struct Finish {
  Activation activation{};
  const float* bias = nullptr;
  const float* sum = nullptr;
  const float* scale = nullptr;
  const float* shift = nullptr;
};

/// Pixels of a plane, a block apart within a row.
template <class Float>
struct Rows {
  Float* first;
  std::ptrdiff_t pitch;
};

/// A row of pixels, or with a `stride` of 0 one pixel over and over.
struct Operand {
  const float* first;
  std::ptrdiff_t stride;
};

struct Routines {
  std::ptrdiff_t block;
  void (*product)(const Product&);
  void (*finish)(const Finish&, float* values, std::ptrdiff_t pixels);
  void (*add)(Operand, Operand, float* output, std::ptrdiff_t pixels);
  void (*multiply)(Operand, Operand, float* output, std::ptrdiff_t pixels);

  // Winograd's F(4x4, 3x3). The 36 points of a transformed tile lie `apart`.
  void (*transform_weights)(const float* taps, std::ptrdiff_t taps_apart, float* points,
                            std::ptrdiff_t apart);
  void (*transform_input)(Rows<const float> six_by_six, float* points, std::ptrdiff_t apart);
  void (*transform_output)(const float* points, std::ptrdiff_t apart, Rows<float> four_by_four);
  /// The sum of the squares in `side` x `side` pixels, where `side` is 3 or 6.
  float (*energy)(Rows<const float> pixels, std::ptrdiff_t side);
};

/// Each is null if it was not compiled for this architecture. The caller checks that the CPU has it.
const Routines* avx2_routines();
const Routines* avx512_routines();
const Routines* neon_routines();

/// Null if there are none.
const Routines* routines_for_this_cpu();

}  // namespace ortkit::backends::kernels
