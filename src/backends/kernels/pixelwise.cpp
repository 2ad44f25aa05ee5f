#include "backends/kernels/pixelwise.hpp"

#include <cstring>

namespace ortkit::backends::kernels {
namespace {

/// Calls `visit(image, first channel)` for each plane of the output.
template <class Visit>
void for_each_plane(const Images<float>& output, Index block, const Crew& crew, const Visit& visit) {
  constexpr double kCost = 8;  // of an element, in products
  const Index per_image = output.channels / block;
  const Index planes = output.count * per_image;
  const Index tasks = std::min(planes, crew.tasks_for(static_cast<double>(output.size()) * kCost));
  crew.each(tasks, [&](Index task) {
    for (Index plane = task * planes / tasks; plane < (task + 1) * planes / tasks; ++plane)
      visit(plane / per_image, plane % per_image * block);
  });
}

}  // namespace

void combine(const Routines& routines, Arithmetic arithmetic, const Images<const float>& left,
             const Images<const float>& right, const Images<float>& output, const Crew& crew) {
  const Index block = routines.block;
  const auto routine = arithmetic == Arithmetic::add ? routines.add : routines.multiply;
  for_each_plane(output, block, crew, [&](Index image, Index channel) {
    for (Index row = 0; row < output.height; ++row) {
      const auto operand = [&](const Images<const float>& from) {
        const float* plane = from.plane(from.count == 1 ? 0 : image, channel);
        return Operand{plane + (from.height == 1 ? 0 : row) * from.width * block,
                       from.width == 1 ? 0 : block};
      };
      routine(operand(left), operand(right), output.plane(image, channel) + row * output.width * block,
              output.width);
    }
  });
}

void depth_to_space(const Routines& routines, const Images<const float>& input, Index factor,
                    const Images<float>& output, const Crew& crew) {
  constexpr Index kPiece = 8;  // divides every block, and a copy of a fixed size needs no call
  const Index block = routines.block;
  const Index width = input.width;
  for_each_plane(output, block, crew, [&](Index image, Index channel) {
    for (Index row = 0; row < output.height; ++row) {
      for (Index phase = 0; phase < factor; ++phase) {
        const Index source = (row % factor * factor + phase) * output.channels + channel;
        const float* from = input.plane(image, source) + row / factor * width * block;
        float* to = output.plane(image, channel) + (row * output.width + phase) * block;
        for (Index x = 0; x < width; ++x) {
          for (Index i = 0; i < block; i += kPiece)
            std::memcpy(to + x * factor * block + i, from + x * block + i, kPiece * sizeof(float));
        }
      }
    }
  });
}

}  // namespace ortkit::backends::kernels
