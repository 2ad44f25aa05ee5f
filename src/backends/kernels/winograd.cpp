// F(4x4, 3x3): each 4x4 tile of the output comes from a 6x6 tile of the input. Both that and the weights are
// transformed to 36 points, where the convolution is one product over the channels for each point: 36
// multiplications in place of 144.

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstring>
#include <span>

#include "backends/kernels/convolution.hpp"

namespace ortkit::backends::kernels {
namespace {

constexpr Index kTile = 4;
constexpr Index kWindow = 6;
constexpr Index kPoints = kWindow * kWindow;
constexpr Index kWidestBlock = 16;
constexpr Index kChannelsAtOnce = 32;
constexpr Index kMostTiles = 5 * kPixelsAtOnce;  // of a task

// Every output of a tile is rounded as the whole tile's input would have it. So the tile's mean square may be
// only this many times that of the 3x3 inputs of any output, or else this many times 1.
constexpr float kMostContrast = 32 * 32;

/// Room for a tile's input with its padding.
using Edge = std::array<float, kPoints * kWidestBlock>;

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
    const Index most = job.input.channels * job.output.channels > 64 * 64 ? kMostTiles : 3 * kPixelsAtOnce;
    tiles_ = round_up(pieces(total_, pieces(total_, most)), kPixelsAtOnce);
    const Index groups = pieces(pieces(tasks, 2), pieces(total_, tiles_));
    channels_ = round_up(pieces(job.output.channels, groups), kChannelsAtOnce);
    groups_ = pieces(job.output.channels, channels_);
  }

  Index task_count() const { return pieces(total_, tiles_) * groups_; }
  bool gave_up() const { return gave_up_; }

  void operator()(Index task) const {
    if (gave_up_) return;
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
    std::array<float, kMostTiles> energies{};
    for (Index i = 0; i < inputs / block_; ++i) {
      steps[i] = i * plane;
      for_each_run(first_tile, count,
                   [&](const Run& run) { read(run, i * block_, in + i * plane, in_apart, energies.data()); });
    }
    for_each_run(first_tile, count, [&](const Run& run) {
      for (Index i = 0; i < run.count; ++i) {
        if (!is_even(run, i, energies.data()[run.index + i])) gave_up_ = true;
      }
    });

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

  /// One plane of the input of a run's `i`th tile. It is put together in `edge` if some of it is padding.
  Rows<const float> window(const Run& run, Index i, Index channel, Edge& edge) const {
    const Index height = job_.input.height;
    const Index width = job_.input.width;
    const float* plane = job_.input.plane(run.image, channel);
    const Index top = run.top - job_.down.before;
    const Index left = run.left + i * kTile - job_.across.before;
    if (top >= 0 && left >= 0 && top + kWindow <= height && left + kWindow <= width)
      return {plane + (top * width + left) * block_, width * block_};
    std::memset(edge.data(), 0, bytes(kPoints));
    const Index from = std::max<Index>(left, 0);
    const Index inside = std::min(left + kWindow, width) - from;
    for (Index row = std::max<Index>(top, 0); inside > 0 && row < std::min(top + kWindow, height); ++row) {
      std::memcpy(edge.data() + ((row - top) * kWindow + from - left) * block_,
                  plane + (row * width + from) * block_, bytes(inside));
    }
    return {edge.data(), kWindow * block_};
  }

  void read(const Run& run, Index channel, float* points, Index apart, float* energies) const {
    alignas(64) Edge edge;
    for (Index i = 0; i < run.count; ++i) {
      const Rows<const float> pixels = window(run, i, channel, edge);
      routines_.transform_input(pixels, points + (run.index + i) * block_, apart);
      energies[run.index + i] += routines_.energy(pixels, kWindow);
    }
  }

  /// Whether a run's `i`th tile, whose input has this energy, keeps to `kMostContrast`.
  bool is_even(const Run& run, Index i, float energy) const {
    const float needed = energy / (4 * kMostContrast);  // by each output, which reads a quarter of the pixels
    if (needed <= static_cast<float>(9 * job_.input.channels)) return true;
    if (!std::isfinite(needed)) return false;
    const Index rows = std::min(kTile, job_.output.height - run.top);
    const Index columns = std::min(kTile, job_.output.width - run.left - i * kTile);
    std::array<float, kTile * kTile> own{};
    const std::span outputs(own.data(), static_cast<std::size_t>(rows * columns));
    alignas(64) Edge edge;
    for (Index channel = 0; channel < job_.input.channels; channel += block_) {
      const auto [first, pitch] = window(run, i, channel, edge);
      float* next = own.data();
      for (Index row = 0; row < rows; ++row) {
        for (Index column = 0; column < columns; ++column)
          *next++ += routines_.energy({first + row * pitch + column * block_, pitch}, 3);
      }
      if (std::ranges::min(outputs) >= needed) return true;  // nearly always, after one plane
    }
    return false;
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
  mutable std::atomic<bool> gave_up_ = false;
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
  if (tiled.gave_up()) convolve_directly(routines, job, crew);
}

}  // namespace ortkit::backends::kernels
