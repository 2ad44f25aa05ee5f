// The output is cut into patches whose input stays in the cache. A patch that reads padding gets a padded
// copy of its input, so the inner loop never meets an edge, and is finished while it is still in the cache
// too.

#include "backends/kernels/convolution.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace ortkit::backends::kernels {
namespace {

constexpr Index kPatchFloats = 24 * 1024;               // of input: well within a second-level cache
constexpr Index kLeastPatchPixels = 8 * kPixelsAtOnce;  // each patch reads all the weights

/// Whole rows of an output, or a piece of one row.
struct Patch {
  Index image, top, left, rows, columns;
};

class Direct {
 public:
  Direct(const Routines& routines, const Convolution& job, Index tasks)
      : routines_(routines),
        job_(job),
        block_(routines.block),
        pixel_(job.input.channels < block_ ? 1 : block_),
        planes_read_(job.depthwise ? 1 : job.input.channels / pixel_) {
    const Images<float>& output = job.output;
    const Index most = job.depthwise ? kPatchFloats : 64 * kPixelsAtOnce;
    Index pixels =
        std::min(most, kPatchFloats / (planes_read_ * pixel_ * job.down.stride * job.across.stride));
    pixels = std::max(pixels, 2 * kLeastPatchPixels);
    if (!job.depthwise)
      pixels = std::clamp(pieces(output.count * output.pixels(), tasks), kLeastPatchPixels, pixels);
    rows_ = pieces(output.height, pieces(output.height, pieces(pixels, output.width)));
    columns_ =
        std::min(output.width, round_up(pieces(output.width, pieces(output.width, pixels)), kPixelsAtOnce));
    down_ = pieces(output.height, rows_);
    across_ = pieces(output.width, columns_);
    // With too few patches for the threads, their channels are shared out too.
    const Index groups = pieces(tasks, output.count * down_ * across_);
    channels_ = round_up(pieces(output.channels, groups), job.depthwise ? block_ : 2 * block_);
    groups_ = pieces(output.channels, channels_);
  }

  Index task_count() const { return job_.output.count * down_ * across_ * groups_; }

  void operator()(Index task) const {
    const Index place = task / groups_;
    Patch patch{place / (down_ * across_), place / across_ % down_ * rows_, place % across_ * columns_, 0, 0};
    patch.rows = std::min(rows_, job_.output.height - patch.top);
    patch.columns = std::min(columns_, job_.output.width - patch.left);
    const Index first = task % groups_ * channels_;
    convolve(patch, first, std::min(first + channels_, job_.output.channels));
  }

 private:
  void convolve(const Patch& patch, Index first, Index last) const {
    const Axis& down = job_.down;
    const Axis& across = job_.across;
    // The input that it reads.
    const Patch source{patch.image, patch.top * down.stride - down.before,
                       patch.left * across.stride - across.before, down.span(patch.rows),
                       across.span(patch.columns)};
    // Many planes a whole number of pages apart would compete for a few places in the cache.
    const bool collides = planes_read_ >= 8 && down.span(1) <= 3 && job_.input.pixels() * pixel_ % 1024 == 0;
    const bool copies = collides || source.top < 0 || source.left < 0 ||
                        source.top + source.rows > job_.input.height ||
                        source.left + source.columns > job_.input.width;
    const Index pitch = (copies ? source.columns : job_.input.width) * pixel_;
    const Index plane = copies ? round_up(source.rows * pitch, 32) + 16 : job_.input.height * pitch;

    Scratch scratch;
    float* copy = copies ? scratch.floats(planes_read_ * plane) : nullptr;
    if (copies) zero_padding(source, copy, plane);
    Product product = plan(patch, pitch, plane, scratch);
    const bool has_large_weights = product.weight_plane * job_.output.channels / block_ > kCachedFloats;
    const Index stride = job_.depthwise ? block_ : 2 * block_;
    for (Index channel = first; channel < last; channel += stride) {
      if (job_.depthwise || channel == first) {
        const float* input = job_.input.plane(patch.image, job_.depthwise ? channel : 0);
        if (copies) copy_input(input, source, copy, plane);
        product.input = copies ? copy : input + source.top * pitch + source.left * pixel_;
      }
      product.planes = std::min(stride, last - channel) / block_;
      product.weights = job_.weights + channel / block_ * product.weight_plane;
      product.ahead =
          has_large_weights && channel + stride < last ? stride / block_ * product.weight_plane : 0;
      if (job_.depthwise) {
        compute_by_rows(product, patch, channel);
      } else {
        compute(product, patch.image, channel, patch.top * job_.output.width + patch.left);
      }
    }
  }

  /// Leaves out the kernel's rows that lie in the padding. Those are most of them in a low image.
  void compute_by_rows(const Product& whole, const Patch& patch, Index channel) const {
    const Axis& down = job_.down;
    const auto taps_inside = [&](Index row) {
      const Index top = (patch.top + row) * down.stride - down.before;
      if (patch.columns < 3 * kPixelsAtOnce) return std::pair(Index{0}, down.taps);  // better run together
      const auto taps_within = [&](Index rows) {
        return std::clamp<Index>(down.dilation == 1 ? rows : pieces(rows, down.dilation), 0, down.taps);
      };
      return std::pair(taps_within(-top), taps_within(job_.input.height - top));
    };
    for (Index row = 0, end = 0; row < patch.rows; row = end) {
      const auto taps = taps_inside(row);
      for (end = row + 1; end < patch.rows && taps_inside(end) == taps;) ++end;
      Product product = whole;
      product.pixels += row * patch.columns;
      product.pixel_count = (end - row) * patch.columns;
      product.steps += taps.first * job_.across.taps;
      product.step_count = (taps.second - taps.first) * job_.across.taps;
      product.weights += taps.first * job_.across.taps * block_;
      compute(product, patch.image, channel, (patch.top + row) * job_.output.width + patch.left);
    }
  }

  /// A few pixels at a time, so that they are finished from the first-level cache.
  void compute(Product product, Index image, Index channel, Index start) const {
    constexpr Index kRun = 16 * kPixelsAtOnce;
    const Index* pixels = product.pixels;
    const Index count = product.pixel_count;
    for (Index done = 0; done < count; done += kRun) {
      product.pixels = pixels + done;
      product.pixel_count = std::min(kRun, count - done);
      product.output = job_.output.plane(image, channel) + (start + done) * block_;
      routines_.product(product);
      for (Index i = 0; i < product.planes; ++i)
        job_.finish_pixels(routines_, image, channel + i * block_, start + done, product.pixel_count);
    }
  }

  /// Lists where each pixel's window starts, and where each weight's input lies from there.
  Product plan(const Patch& patch, Index pitch, Index plane, Scratch& scratch) const {
    const Axis down = job_.down;
    const Axis across = job_.across;
    const Index pixel = pixel_;
    const Index pixel_count = patch.rows * patch.columns;
    const Index step_count = planes_read_ * down.taps * across.taps;
    Index* pixels = scratch.offsets(pixel_count + kPixelsAtOnce + step_count);
    Index* next = pixels;
    for (Index row = 0; row < patch.rows; ++row) {
      for (Index column = 0; column < patch.columns; ++column)
        *next++ = row * down.stride * pitch + column * across.stride * pixel;
    }
    Index* steps = next = std::fill_n(next, kPixelsAtOnce, next[-1]);
    for (Index i = 0; i < planes_read_; ++i) {
      for (Index row = 0; row < down.taps; ++row) {
        for (Index column = 0; column < across.taps; ++column)
          *next++ = i * plane + row * down.dilation * pitch + column * across.dilation * pixel;
      }
    }
    using Step = Product::Step;
    const Step step = job_.depthwise ? Step::depthwise : pixel == 1 ? Step::channel : Step::block;
    return {.step = step,
            .pixels = pixels,
            .pixel_count = pixel_count,
            .steps = steps,
            .step_count = step_count,
            .weight_plane = step_count * block_ * (step == Step::block ? block_ : 1),
            .output_plane = job_.output.pixels() * block_};
  }

  /// How many columns of padding a source has on its left, and how many of the input after them.
  std::pair<Index, Index> columns_of(const Patch& source) const {
    const Index before = std::clamp<Index>(-source.left, 0, source.columns);
    return {before, std::clamp<Index>(job_.input.width - source.left - before, 0, source.columns - before)};
  }

  std::size_t bytes(Index pixels) const { return static_cast<std::size_t>(pixels * pixel_) * sizeof(float); }

  void zero_padding(const Patch& source, float* copy, Index plane) const {
    const auto [before, inside] = columns_of(source);
    for (Index i = 0; i < planes_read_; ++i) {
      float* to = copy + i * plane;
      for (Index row = source.top; row < source.top + source.rows; ++row, to += source.columns * pixel_) {
        const Index kept = row >= 0 && row < job_.input.height ? inside : 0;
        std::memset(to, 0, bytes(before));
        std::memset(to + (before + kept) * pixel_, 0, bytes(source.columns - before - kept));
      }
    }
  }

  void copy_input(const float* input, const Patch& source, float* copy, Index plane) const {
    const auto [before, inside] = columns_of(source);
    const Index height = job_.input.height;
    for (Index i = 0; i < planes_read_ && inside > 0; ++i) {
      for (Index row = std::max<Index>(source.top, 0); row < std::min(source.top + source.rows, height);
           ++row) {
        std::memcpy(copy + i * plane + ((row - source.top) * source.columns + before) * pixel_,
                    input + ((i * height + row) * job_.input.width + source.left + before) * pixel_,
                    bytes(inside));
      }
    }
  }

  const Routines& routines_;
  const Convolution& job_;
  Index block_;
  Index pixel_;        // floats in a pixel of an input plane
  Index planes_read_;  // for one output channel
  Index rows_ = 0;     // of a patch
  Index columns_ = 0;
  Index down_ = 0;  // patches in an image
  Index across_ = 0;
  Index channels_ = 0;  // of a task
  Index groups_ = 0;
};

}  // namespace

void Convolution::finish_pixels(const Routines& routines, Index image, Index channel, Index first,
                                Index count) const {
  float* values = output.plane(image, channel) + first * routines.block;
  const auto from = [](const float* whole, Index at) { return whole != nullptr ? whole + at : nullptr; };
  routines.finish({finish.activation, from(finish.bias, channel), from(finish.sum, values - output.data),
                   from(finish.scale, channel), from(finish.shift, channel)},
                  values, count);
}

void convolve_directly(const Routines& routines, Convolution job, const Crew& crew) {
  const auto is_pointwise = [](const Axis& axis) { return axis.span(2) == 2 && !axis.is_padded(); };
  if (is_pointwise(job.down) && is_pointwise(job.across)) {  // rows do not matter then
    job.input.width = job.output.width = job.output.pixels();
    job.input.height = job.output.height = 1;
  }
  constexpr Index kFinishing = 8;  // costs about as much as this many products
  const Index depth = job.down.taps * job.across.taps * (job.depthwise ? 2 : job.input.channels) + kFinishing;
  const Direct direct(routines, job, crew.tasks_for(static_cast<double>(job.output.size()) * depth));
  crew.each(direct.task_count(), direct);
}

}  // namespace ortkit::backends::kernels
