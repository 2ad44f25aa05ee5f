// Highway includes this file once for each instruction set. Only its headers are used: with no assertions and
// our own dispatch, nothing needs its library.

#include "backends/kernels/routines.hpp"

#ifndef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/kernels/routines.cpp"
#define HWY_DISABLED_TARGETS (~(HWY_AVX2 | HWY_AVX3 | HWY_NEON_WITHOUT_AES | HWY_EMU128 | HWY_SCALAR))
#define HWY_COMPILE_ALL_ATTAINABLE
#define HWY_DISABLE_PCLMUL_AES
#define HWY_IS_DEBUG_BUILD 0
#define HWY_NO_LIBCXX
#endif
#include <hwy/foreach_target.h>
// This must come second.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_NEON_WITHOUT_AES
HWY_BEFORE_NAMESPACE();
namespace ortkit::backends::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::ScalableTag<float>;
using Vector = hn::Vec<Tag>;
using Index = std::ptrdiff_t;

constexpr Index kLanes = HWY_MAX_LANES_D(Tag);
constexpr Index kBlock = HWY_TARGET == HWY_AVX2 ? 8 : 16;  // as ONNX Runtime has it

HWY_INLINE Vector all(float value) { return hn::Set(Tag(), value); }
HWY_INLINE Vector load(const float* from) { return hn::LoadU(Tag(), from); }
HWY_INLINE void store(Vector value, float* to) { hn::StoreU(value, Tag(), to); }
HWY_INLINE Vector plus_times(Vector sum, float factor, Vector value) {
  return hn::MulAdd(all(factor), value, sum);
}

/// A NaN stays one.
HWY_INLINE Vector clamp(Vector value, Vector low, Vector high) {
#if HWY_ARCH_X86
  return hn::Min(high, hn::Max(low, value));  // these give their second operand if either is NaN
#else
  const Vector raised = hn::IfThenElse(hn::Lt(value, low), low, value);
  return hn::IfThenElse(hn::Gt(raised, high), high, raised);
#endif
}

// ---- Products

/// One pixel's sums, for one or two vectors of output channels.
template <Product::Step step, bool two>
struct Sums {
  HWY_INLINE explicit Sums(const float* pixel) : input(pixel), first(all(0)), second(all(0)) {}

  HWY_INLINE void add(Index at, Vector first_weights, Vector second_weights) {
    const Vector value = step == Product::Step::depthwise ? load(input + at) : all(input[at]);
    first = hn::MulAdd(value, first_weights, first);
    if constexpr (two) second = hn::MulAdd(value, second_weights, second);
  }

  HWY_INLINE void write(float* output, Index to_second) const {
    store(first, output);
    if constexpr (two) store(second, output + to_second);
  }

  const float* input;
  Vector first;
  Vector second;
};

template <Product::Step step, bool two, bool fetches = false>
HWY_NOINLINE void product_from(const Product& job, Index channel) {
  constexpr Index kDepth = step == Product::Step::block ? kBlock : 1;
  const Index lane = channel % kBlock;
  const float* input = job.input + (step == Product::Step::depthwise ? lane : 0);
  const float* weights = job.weights + channel / kBlock * job.weight_plane + lane;
  float* output = job.output + channel / kBlock * job.output_plane + lane;
  const Index second_weights = !two ? 0 : kLanes < kBlock ? kLanes : job.weight_plane;
  const Index second_output = kLanes < kBlock ? kLanes : job.output_plane;
  const Index* const last_step = job.steps + job.step_count;

  // Large weights come from memory, and the first pixels would wait for all of them.
  [[maybe_unused]] const float* upcoming = weights + job.ahead;
  const Index rounds = (job.pixel_count + kPixelsAtOnce - 1) / kPixelsAtOnce;
  [[maybe_unused]] const Index pace = HWY_MIN(kDepth * kBlock / rounds, 16);  // at most a cache line

  const Index* pixels = job.pixels;
  for (Index left = job.pixel_count; left > 0; left -= kPixelsAtOnce) {
    // Named, since compilers do not reliably keep an array in registers.
    Sums<step, two> a(input + pixels[0]), b(input + pixels[1]), c(input + pixels[2]);
    Sums<step, two> d(input + pixels[3]), e(input + pixels[4]), f(input + pixels[5]);
    const float* weight = weights;
    for (const Index* next = job.steps; next != last_step; ++next) {
      const Index start = *next;
      if constexpr (fetches) {
        hwy::Prefetch(upcoming);
        hwy::Prefetch(upcoming + second_weights);
        upcoming += pace;
      }
      HWY_UNROLL(8)
      for (Index i = 0; i < kDepth; ++i, weight += kBlock) {
        const Vector first = load(weight);
        const Vector second = load(weight + second_weights);
        a.add(start + i, first, second);
        b.add(start + i, first, second);
        c.add(start + i, first, second);
        d.add(start + i, first, second);
        e.add(start + i, first, second);
        f.add(start + i, first, second);
      }
    }
    a.write(output, second_output);
    if (left > 1) b.write(output + kBlock, second_output);
    if (left > 2) c.write(output + 2 * kBlock, second_output);
    if (left > 3) d.write(output + 3 * kBlock, second_output);
    if (left > 4) e.write(output + 4 * kBlock, second_output);
    if (left > 5) f.write(output + 5 * kBlock, second_output);
    if (left > 6) output += kPixelsAtOnce * kBlock;
    pixels += kPixelsAtOnce;
  }
}

template <Product::Step step>
void product_by(const Product& job) {
  const Index channels = job.planes * kBlock;
  Index channel = 0;
  if constexpr (step == Product::Step::block) {
    for (; job.ahead != 0 && channel + 2 * kLanes <= channels; channel += 2 * kLanes)
      product_from<step, true, true>(job, channel);
  }
  if constexpr (step != Product::Step::depthwise) {
    for (; channel + 2 * kLanes <= channels; channel += 2 * kLanes) product_from<step, true>(job, channel);
  }
  for (; channel < channels; channel += kLanes) product_from<step, false>(job, channel);
}

void product(const Product& job) {
  if (job.step == Product::Step::block) product_by<Product::Step::block>(job);
  if (job.step == Product::Step::channel) product_by<Product::Step::channel>(job);
  if (job.step == Product::Step::depthwise) product_by<Product::Step::depthwise>(job);
}

// ---- Element by element

/// x / (1 + e^-x). The power is 2^n e^r with |r| <= ln(2) / 2, where seven terms of the series are enough.
HWY_INLINE Vector silu(Vector x) {
  constexpr float kLimit = 80;
  const Vector exponent = hn::Neg(clamp(x, all(-kLimit), all(kLimit)));
  const auto n = hn::NearestInt(hn::Mul(exponent, all(1.44269504F)));
  const Vector r = plus_times(exponent, -0.693147181F, hn::ConvertTo(Tag(), n));
  Vector series = plus_times(all(1.0F / 120), 1.0F / 720, r);
  series = hn::MulAdd(hn::MulAdd(series, r, all(1.0F / 24)), r, all(1.0F / 6));
  series = hn::MulAdd(hn::MulAdd(hn::MulAdd(series, r, all(0.5F)), r, all(1)), r, all(1));
  const hn::RebindToSigned<Tag> integers;
  const Vector power = hn::BitCast(Tag(), hn::ShiftLeft<23>(hn::Add(n, hn::Set(integers, 127))));
  const Vector quotient = hn::Div(x, hn::MulAdd(series, power, all(1)));
  // Not a plain zero: minus infinity times its sigmoid is NaN.
  return hn::IfThenElse(hn::Lt(x, all(-kLimit)), hn::Mul(x, all(0)), quotient);
}

template <Activation::Kind kind>
HWY_INLINE Vector activate(Vector x, Vector alpha, Vector beta) {
  using Kind = Activation::Kind;
  if (kind == Kind::clip) return clamp(x, alpha, beta);
  if (kind == Kind::leaky_relu) return hn::IfThenElse(hn::Lt(x, all(0)), hn::Mul(x, alpha), x);
  if (kind == Kind::hard_sigmoid) return clamp(hn::MulAdd(x, alpha, beta), all(0), all(1));
  if (kind == Kind::hard_swish) return hn::Mul(x, clamp(hn::MulAdd(x, alpha, beta), all(0), all(1)));
  return kind == Kind::silu ? silu(x) : x;
}

template <Activation::Kind kind>
void finish_with(const Finish& job, float* values, Index pixels) {
  const Vector alpha = all(job.activation.alpha);
  const Vector beta = all(job.activation.beta);
  const float* sum = job.sum;
  for (Index lane = 0; lane < kBlock; lane += kLanes) {
    const Vector bias = job.bias != nullptr ? load(job.bias + lane) : all(0);
    const Vector scale = job.scale != nullptr ? load(job.scale + lane) : all(1);
    const Vector shift = job.shift != nullptr ? load(job.shift + lane) : all(0);
    HWY_UNROLL(2)
    for (Index at = lane; at < pixels * kBlock; at += kBlock) {
      Vector x = hn::Add(load(values + at), bias);
      if (sum != nullptr) x = hn::Add(x, load(sum + at));
      store(hn::MulAdd(activate<kind>(x, alpha, beta), scale, shift), values + at);
    }
  }
}

void finish(const Finish& job, float* values, Index pixels) {
  using Kind = Activation::Kind;
  switch (job.activation.kind) {
    case Kind::none:
      return finish_with<Kind::none>(job, values, pixels);
    case Kind::clip:
      return finish_with<Kind::clip>(job, values, pixels);
    case Kind::leaky_relu:
      return finish_with<Kind::leaky_relu>(job, values, pixels);
    case Kind::hard_sigmoid:
      return finish_with<Kind::hard_sigmoid>(job, values, pixels);
    case Kind::hard_swish:
      return finish_with<Kind::hard_swish>(job, values, pixels);
    case Kind::silu:
      return finish_with<Kind::silu>(job, values, pixels);
  }
}

template <bool multiplies>
void combine(Operand left, Operand right, float* output, Index pixels) {
  for (Index pixel = 0; pixel < pixels; ++pixel) {
    for (Index lane = 0; lane < kBlock; lane += kLanes) {
      const Vector a = load(left.first + pixel * left.stride + lane);
      const Vector b = load(right.first + pixel * right.stride + lane);
      store(multiplies ? hn::Mul(a, b) : hn::Add(a, b), output + pixel * kBlock + lane);
    }
  }
}

// ---- Winograd's transforms, along one axis and then the other

// The polynomials are evaluated at 0, +-kA, +-kB and infinity. These round less than the textbook's 1 and 2.
constexpr float kA = 0.625F;
constexpr float kB = 1.5F;
constexpr float kAA = kA * kA;
constexpr float kBB = kB * kB;

HWY_INLINE void store_pair(Vector even, float factor, Vector odd, float* to, Index apart) {
  store(plus_times(even, factor, odd), to);
  store(plus_times(even, -factor, odd), to + apart);
}

HWY_INLINE void weights_to_points(const float* from, Index step, float* to, Index apart) {
  const Vector g0 = load(from), g1 = load(from + step), g2 = load(from + 2 * step);
  constexpr float kAtA = 1 / (2 * kAA * (kAA - kBB));
  constexpr float kAtB = 1 / (2 * kBB * (kBB - kAA));
  store(hn::Mul(g0, all(1 / (kAA * kBB))), to);
  store_pair(hn::Mul(plus_times(g0, kAA, g2), all(kAtA)), kA * kAtA, g1, to + apart, apart);
  store_pair(hn::Mul(plus_times(g0, kBB, g2), all(kAtB)), kB * kAtB, g1, to + 3 * apart, apart);
  store(g2, to + 5 * apart);
}

HWY_INLINE void input_to_points(const float* from, Index step, float* to, Index apart) {
  const Vector d0 = load(from), d1 = load(from + step), d2 = load(from + 2 * step);
  const Vector d3 = load(from + 3 * step), d4 = load(from + 4 * step), d5 = load(from + 5 * step);
  store(plus_times(plus_times(d4, -(kAA + kBB), d2), kAA * kBB, d0), to);
  store_pair(plus_times(d4, -kBB, d2), kA, plus_times(d3, -kBB, d1), to + apart, apart);
  store_pair(plus_times(d4, -kAA, d2), kB, plus_times(d3, -kAA, d1), to + 3 * apart, apart);
  store(plus_times(plus_times(d5, -(kAA + kBB), d3), kAA * kBB, d1), to + 5 * apart);
}

HWY_INLINE void points_to_output(const float* from, Index step, float* to, Index apart) {
  const Vector m1 = load(from + step), m2 = load(from + 2 * step);
  const Vector m3 = load(from + 3 * step), m4 = load(from + 4 * step);
  const Vector even_a = hn::Add(m1, m2), odd_a = hn::Sub(m1, m2);
  const Vector even_b = hn::Add(m3, m4), odd_b = hn::Sub(m3, m4);
  store(hn::Add(hn::Add(load(from), even_a), even_b), to);
  store(plus_times(hn::Mul(odd_a, all(kA)), kB, odd_b), to + apart);
  store(plus_times(hn::Mul(even_a, all(kAA)), kBB, even_b), to + 2 * apart);
  store(plus_times(plus_times(load(from + 5 * step), kA * kAA, odd_a), kB * kBB, odd_b), to + 3 * apart);
}

/// From `in` x `in` pixels, `from_step` apart in a row, to `out` x `out`.
template <Index in, Index out, void (*along)(const float*, Index, float*, Index)>
HWY_INLINE void transform(Rows<const float> from, Index from_step, Rows<float> to, Index to_step) {
  HWY_ALIGN float halfway[out * in * kLanes];
  for (Index lane = 0; lane < kBlock; lane += kLanes) {
    for (Index column = 0; column < in; ++column)
      along(from.first + column * from_step + lane, from.pitch, halfway + column * kLanes, in * kLanes);
    for (Index row = 0; row < out; ++row)
      along(halfway + row * in * kLanes, kLanes, to.first + row * to.pitch + lane, to_step);
  }
}

void transform_weights(const float* taps, Index taps_apart, float* points, Index apart) {
  transform<3, 6, weights_to_points>({taps, 3 * taps_apart}, taps_apart, {points, 6 * apart}, apart);
}

void transform_input(Rows<const float> pixels, float* points, Index apart) {
  transform<6, 6, input_to_points>(pixels, kBlock, {points, 6 * apart}, apart);
}

void transform_output(const float* points, Index apart, Rows<float> pixels) {
  transform<6, 4, points_to_output>({points, 6 * apart}, apart, pixels, kBlock);
}

float energy(Rows<const float> pixels, Index side) {
  Vector first = all(0), second = all(0), third = all(0);
  for (Index row = 0; row < side; ++row) {
    const float* from = pixels.first + row * pixels.pitch;
    for (Index at = 0; at < side * kBlock; at += 3 * kLanes) {
      const Vector a = load(from + at), b = load(from + at + kLanes), c = load(from + at + 2 * kLanes);
      first = hn::MulAdd(a, a, first);
      second = hn::MulAdd(b, b, second);
      third = hn::MulAdd(c, c, third);
    }
  }
  return hn::GetLane(hn::SumOfLanes(Tag(), hn::Add(hn::Add(first, second), third)));
}

constexpr Routines kRoutines{kBlock,          product,          finish,
                             combine<false>,  combine<true>,    transform_weights,
                             transform_input, transform_output, energy};

}  // namespace
}  // namespace ortkit::backends::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace ortkit::backends::kernels {

#if HWY_TARGETS & HWY_AVX2
const Routines* avx2_routines() { return &N_AVX2::kRoutines; }
#else
const Routines* avx2_routines() { return nullptr; }
#endif

#if HWY_TARGETS & HWY_AVX3
const Routines* avx512_routines() { return &N_AVX3::kRoutines; }
#else
const Routines* avx512_routines() { return nullptr; }
#endif

#if HWY_TARGETS & HWY_NEON_WITHOUT_AES
const Routines* neon_routines() { return &N_NEON_WITHOUT_AES::kRoutines; }
#else
const Routines* neon_routines() { return nullptr; }
#endif

}  // namespace ortkit::backends::kernels
#endif
