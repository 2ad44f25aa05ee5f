// F(4x4, 3x3): each 4x4 tile of the output comes from a 6x6 tile of the input. Both that and the weights are
// transformed to 36 points, where the convolution is one product over the channels for each point: 36
// multiplications in place of 144.

#include <algorithm>
#include <array>
#include <cstring>

#include "backends/kernels/convolution.hpp"

namespace ortkit::backends::kernels {
namespace {

constexpr Index kTile = 4;
constexpr Index kWindow = 6;
constexpr Index kPoints = kWindow * kWindow;
constexpr Index kWidestBlock = 16;
constexpr Index kChannelsAtOnce = 32;

Index tile_count(const Images<float>& output) {
  return output.count * pieces(output.height, kTile) * pieces(output.width, kTile);
}

class Tiled {
 public:
  Tiled(const Routines& routines, const Convolution& job, const float* weights, Index tasks)
      : routines_(routines),
        job_(job),
        weights_(weights),
        block_(routines.block),
        down_(pieces(job.output.height, kTile)),
        across_(pieces(job.output.width, kTile)),
        total_(tile_count(job.output)) {
    // A task reads all of its weights once, so it takes more tiles where those do not stay in the cache.
    const Index most = (job.input.channels * job.output.channels > 64 * 64 ? 5 : 3) * kPixelsAtOnce;
    tiles_ = round_up(pieces(total_, pieces(total_, most)), kPixelsAtOnce);
    const Index groups = pieces(pieces(tasks, 2), pieces(total_, tiles_));
    channels_ = round_up(pieces(job.output.channels, groups), kChannelsAtOnce);
    groups_ = pieces(job.output.channels, channels_);
  }

  Index task_count() const { return pieces(total_, tiles_) * groups_; }

  void operator()(Index task) const {
    const Index first_tile = task / groups_ * tiles_;
    const Index count = std::min(tiles_, total_ - first_tile);
    const Index inputs = job_.input.channels;
    const Index plane = count * block_;
    // Both are [point][channels / block][tile][block]. An odd number of cache lines between the points keeps
    // them from competing for a few places in the cache.
    const Index in_apart = round_up(inputs * count, 32) + 16;
    const Index out_apart = kChannelsAtOnce * count + 16;
    Scratch scratch;
    float* in = scratch.floats(kPoints * (in_apart + out_apart));
    float* out = in + kPoints * in_apart;
    Index* pixels = scratch.offsets(tiles_ + inputs / block_);
    Index* steps = pixels + tiles_;
    for (Index i = 0; i < tiles_; ++i) pixels[i] = std::min(i, count - 1) * block_;
    for (Index i = 0; i < inputs / block_; ++i) {
      steps[i] = i * plane;
      for_each_run(first_tile, count,
                   [&](const Run& run) { read(run, i * block_, in + i * plane, in_apart); });
    }

    const Index ahead = kPoints * inputs * job_.output.channels > kCachedFloats ? inputs * block_ : 0;
    const Index first = task % groups_ * channels_;
    const Index last = std::min(first + channels_, job_.output.channels);
    for (Index channel = first; channel < last; channel += kChannelsAtOnce) {
      const Index planes = std::min(kChannelsAtOnce, last - channel) / block_;
      for (Index point = 0; point < kPoints; ++point) {
        routines_.product({Product::Step::block, in + point * in_apart, pixels, count, steps, inputs / block_,
                           weights_ + (channel * kPoints + point * block_) * inputs,
                           kPoints * inputs * block_, out + point * out_apart, plane, planes,
                           point + 1 < kPoints ? ahead : 0});
      }
      for (Index i = 0; i < planes; ++i) {
        for_each_run(first_tile, count,
                     [&](const Run& run) { write(run, channel + i * block_, out + i * plane, out_apart); });
      }
    }
  }

 private:
  /// Tiles side by side. The first is the task's `index`th, and its corner is at `top` and `left`.
  struct Run {
    Index index, count, image, top, left;
  };

  template <class Visit>
  void for_each_run(Index first, Index count, const Visit& visit) const {
    for (Index index = 0; index < count;) {
      const Index row = (first + index) / across_;
      const Index column = (first + index) % across_;
      const Run run{index, std::min(count - index, across_ - column), row / down_, row % down_ * kTile,
                    column * kTile};
      visit(run);
      index += run.count;
    }
  }

  std::size_t bytes(Index pixels) const { return static_cast<std::size_t>(pixels * block_) * sizeof(float); }

  void read(const Run& run, Index channel, float* points, Index apart) const {
    const Index height = job_.input.height;
    const Index width = job_.input.width;
    const float* plane = job_.input.plane(run.image, channel);
    const Index top = run.top - job_.down.before;
    alignas(64) std::array<float, kPoints * kWidestBlock> edge;
    for (Index i = 0; i < run.count; ++i) {
      const Index left = run.left + i * kTile - job_.across.before;
      Rows<const float> window{edge.data(), kWindow * block_};
      if (top >= 0 && left >= 0 && top + kWindow <= height && left + kWindow <= width) {
        window = {plane + (top * width + left) * block_, width * block_};
      } else {
        std::memset(edge.data(), 0, bytes(kPoints));
        const Index from = std::max<Index>(left, 0);
        const Index inside = std::min(left + kWindow, width) - from;
        for (Index row = std::max<Index>(top, 0); inside > 0 && row < std::min(top + kWindow, height);
             ++row) {
          std::memcpy(edge.data() + ((row - top) * kWindow + from - left) * block_,
                      plane + (row * width + from) * block_, bytes(inside));
        }
      }
      routines_.transform_input(window, points + (run.index + i) * block_, apart);
    }
  }

  void write(const Run& run, Index channel, const float* points, Index apart) const {
    const Index width = job_.output.width;
    const Index rows = std::min(kTile, job_.output.height - run.top);
    const Index columns = std::min(run.count * kTile, width - run.left);
    const Index start = run.top * width + run.left;
    alignas(64) std::array<float, kTile * kTile * kWidestBlock> edge;
    for (Index i = 0; i < run.count; ++i) {
      const float* tile = points + (run.index + i) * block_;
      float* corner = job_.output.plane(run.image, channel) + (start + i * kTile) * block_;
      const Index inside = std::min(kTile, columns - i * kTile);
      if (rows == kTile && inside == kTile) {
        routines_.transform_output(tile, apart, {corner, width * block_});
        continue;
      }
      routines_.transform_output(tile, apart, {edge.data(), kTile * block_});
      for (Index row = 0; row < rows; ++row)
        std::memcpy(corner + row * width * block_, edge.data() + row * kTile * block_, bytes(inside));
    }
    for (Index row = 0; row < rows; ++row)
      job_.finish_pixels(routines_, run.image, channel, start + row * width, columns);
  }

  const Routines& routines_;
  const Convolution& job_;
  const float* weights_;
  Index block_;
  Index down_;  // tiles in an image
  Index across_;
  Index total_;
  Index tiles_ = 0;  // of a task
  Index channels_ = 0;
  Index groups_ = 0;
};

}  // namespace

bool Winograd::suits(const Convolution& job) {
  const auto fits = [](const Axis& axis) { return axis.taps == 3 && axis.stride == 1 && axis.dilation == 1; };
  if (job.depthwise || !fits(job.down) || !fits(job.across)) return false;
  // With fewer channels the transforms cost what is saved, and with more the weights take too much memory.
  if (job.input.channels < 16 || job.output.channels < 16) return false;
  if (job.input.channels * job.output.channels > 512 * 512) return false;
  // A few tiles would only wait for the larger weights, and tiles that hang over the edge are wasted.
  const Index tiles = tile_count(job.output);
  return tiles > kPixelsAtOnce &&
         round_up(tiles, kPixelsAtOnce) * kPoints < job.output.count * job.output.pixels() * 6;
}

void Winograd::convolve(const Routines& routines, const Convolution& job, const Crew& crew) {
  const Index block = routines.block;
  const Index inputs = job.input.channels;
  std::call_once(transformed_, [&] {
    weights_ = aligned_floats(storage_, job.output.channels * kPoints * inputs);
    for (Index out = 0; out < job.output.channels; out += block) {
      for (Index in = 0; in < inputs; ++in) {
        const float* taps =
            job.weights + (out * inputs + in / block * block * block) * 9 + in % block * block;
        routines.transform_weights(taps, block * block, weights_ + out * kPoints * inputs + in * block,
                                   inputs * block);
      }
    }
  });
  const Tiled tiled(routines, job, weights_,
                    crew.tasks_for(static_cast<double>(job.output.size()) * inputs * 3));
  crew.each(tiled.task_count(), tiled);
}

}  // namespace ortkit::backends::kernels
