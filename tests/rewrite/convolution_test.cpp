// The convolution kernels against the definition. This needs no runtime with the blocked layout, so it also
// runs where Microsoft's build has none.

#include "backends/kernels/convolution.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <vector>

namespace ortkit::backends::kernels {
namespace {

/// Cuts the work up as for many threads, and does it backwards.
class Backwards final : public Crew {
 public:
  using Crew::Crew;

 private:
  void share(Index count, void (*call)(const void*, Index), const void* task) const override {
    while (count > 0) call(task, --count);
  }
};

double by_definition(const Convolution& job, Index block, Index image, Index out, Index y, Index x) {
  const Images<const float>& input = job.input;
  const Index depth = job.depthwise ? 1 : input.channels;
  const Index weight_block = depth < block ? 1 : block;
  const Index input_block = input.channels < block ? 1 : block;
  const Index taps = job.down.taps * job.across.taps;
  double sum = job.finish.bias[out];
  for (Index tap = 0; tap < taps; ++tap) {
    const Index row = y * job.down.stride + tap / job.across.taps * job.down.dilation - job.down.before;
    const Index column =
        x * job.across.stride + tap % job.across.taps * job.across.dilation - job.across.before;
    if (row < 0 || row >= input.height || column < 0 || column >= input.width) continue;
    for (Index in = 0; in < depth; ++in) {
      const Index channel = job.depthwise ? out : in;
      const Index lane = channel % input_block;
      const Index weight =
          (out / block * depth + in - in % weight_block) * taps + tap * weight_block + in % weight_block;
      sum += static_cast<double>(job.weights[weight * block + out % block]) *
             input.plane(image, channel - lane)[(row * input.width + column) * input_block + lane];
    }
  }
  return sum / (1 + std::exp(-sum)) * job.finish.scale[out] + job.finish.shift[out];
}

TEST(BlockedConvolution, AgreesWithTheDefinition) {
  const Routines* routines = routines_for_this_cpu();
  if (routines == nullptr) GTEST_SKIP() << "there are no kernels for this CPU";
  const Index block = routines->block;
  std::mt19937 random(1);
  const auto below = [&](Index limit) { return static_cast<Index>(random() % static_cast<unsigned>(limit)); };
  const auto draw = [&](Index count, float size) {
    std::vector<float> values(static_cast<std::size_t>(count));
    for (float& value : values) value = size * static_cast<float>(below(2001) - 1000) / 1000;
    return values;
  };

  int by_winograd = 0;
  for (int trial = 0; trial < 60; ++trial) {
    SCOPED_TRACE(trial);
    const bool usual = trial % 3 == 0;
    const auto axis = [&] {
      return usual ? Axis{3, 1, 1, below(3), below(3)}
                   : Axis{1 + below(3), 1 + below(2), 1 + below(2), below(3), below(2)};
    };
    Convolution job{.down = axis(), .across = axis(), .depthwise = !usual && below(3) == 0};
    const Index outputs = block * (1 + below(5));
    const Index inputs = job.depthwise ? outputs : below(4) == 0 ? 1 + below(7) : block * (2 + below(2));
    const bool wide = below(6) == 0;
    job.input = {nullptr, 1 + below(2), inputs, 5 + (wide ? 0 : below(25)), 5 + below(wide ? 500 : 25)};
    const auto extent = [](const Axis& a, Index size) {
      return (size + a.before + a.after - a.span(1)) / a.stride + 1;
    };
    job.output = {nullptr, job.input.count, outputs, extent(job.down, job.input.height),
                  extent(job.across, job.input.width)};
    const Index depth = (job.depthwise ? 1 : inputs) * job.down.taps * job.across.taps;
    const std::vector<float> input = draw(job.input.size(), 2);
    const std::vector<float> weights = draw(outputs * depth, 2 / std::sqrt(static_cast<float>(depth)));
    const std::vector<float> vectors = draw(3 * outputs, 1);
    std::vector<float> output(static_cast<std::size_t>(job.output.size()), NAN);
    job.input.data = input.data();
    job.output.data = output.data();
    job.weights = weights.data();
    job.finish = {
        {Activation::Kind::silu}, vectors.data(), nullptr, &vectors[outputs], &vectors[2 * outputs]};

    const Backwards crew(trial % 2 == 0 ? 1 : 16);
    if (Winograd::suits(job)) {
      Winograd().convolve(*routines, job, crew);
      ++by_winograd;
    } else {
      convolve_directly(*routines, job, crew);
    }
    // Every element was written, and a sample of them is right.
    for (Index i = 0; i < job.output.size(); ++i) {
      ASSERT_FALSE(std::isnan(job.output.data[i])) << i;
      if (i % 101 != 0) continue;
      const Index pixel = i / block % job.output.pixels();
      const Index channel = i / block / job.output.pixels() * block + i % block;
      ASSERT_NEAR(job.output.data[i],
                  by_definition(job, block, channel / outputs, channel % outputs, pixel / job.output.width,
                                pixel % job.output.width),
                  2e-5)
          << i;
    }
  }
  EXPECT_GE(by_winograd, 5);
}

}  // namespace
}  // namespace ortkit::backends::kernels
