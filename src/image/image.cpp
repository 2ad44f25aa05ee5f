#include "ortkit/image.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <string>
#include <vector>

#include "image/canvas.hpp"
#include "image/sampler.hpp"
#include "image/view.hpp"
#include "ortkit/error.hpp"

namespace ortkit {
namespace image {
namespace {

/// One axis of the tensor: the elements that show the image, and how far each moves through it.
struct Axis {
  int begin;
  int end;
  double offset;  // the element at which the region starts, which is negative in a crop
  double dx;
  double dy;
};

struct Geometry {
  Axis across;
  Axis down;
  Point corner;

  double x_at(double column, double row) const {
    return corner.x + (column - across.offset) * across.dx + (row - down.offset) * down.dx;
  }
  double y_at(double column, double row) const {
    return corner.y + (column - across.offset) * across.dy + (row - down.offset) * down.dy;
  }
};

void check_options(const ImageOptions& options) {
  const auto require = [](const char* name, bool holds, const char* need) {
    if (holds) return;
    throw Error({.code = Code::option_invalid,
                 .subject = name,
                 .summary = fmt::format("the image option '{}' must {}", name, need)});
  };
  const auto finite = [](float value) { return std::isfinite(value); };
  require("mean", std::ranges::all_of(options.mean, finite), "be finite");
  require("scale", std::ranges::all_of(options.scale, finite), "be finite");
  require("padding", finite(options.padding), "be finite");
  if (!options.region) return;
  const auto [a, b, c] = *options.region;
  const float area = (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
  require("region", finite(area) && area != 0, "have finite corners that are not on one line");
}

Geometry place(const ImageView& image, const Canvas& canvas, const ImageOptions& options) {
  const Region whole{{}, {static_cast<float>(image.width), 0}, {0, static_cast<float>(image.height)}};
  const Region region = options.region.value_or(whole);
  const Point corner = region.top_left;
  const auto length = [&](Point end) {
    return std::hypot(double{end.x} - corner.x, double{end.y} - corner.y);
  };
  const double to_width = canvas.width() / length(region.top_right);
  const double to_height = canvas.height() / length(region.bottom_left);
  const double zoom =
      options.fit == Fit::crop ? std::max(to_width, to_height) : std::min(to_width, to_height);

  const auto axis = [&](Point end, int size) {
    const double span =
        options.fit == Fit::stretch ? size : std::max(1.0, std::nearbyint(length(end) * zoom));
    const double offset = options.centre ? std::trunc((size - span) / 2) : 0;
    return Axis{.begin = static_cast<int>(std::max(offset, 0.0)),
                .end = static_cast<int>(std::min<double>(offset + span, size)),
                .offset = offset,
                .dx = (double{end.x} - corner.x) / span,
                .dy = (double{end.y} - corner.y) / span};
  };
  return {axis(region.top_right, canvas.width()), axis(region.bottom_left, canvas.height()), corner};
}

void paint_bars(const Canvas& canvas, const Geometry& geometry, float level) {
  Colours bar;
  for (Block<float>& channel : bar) channel.fill(level);
  const auto fill = [&](int y, int begin, int end) {
    for (int x = begin; x < end; x += block_size) canvas.store(bar, x, y, std::min(block_size, end - x));
  };
  for (int y = 0; y < canvas.height(); ++y) {
    const bool shows_image = y >= geometry.down.begin && y < geometry.down.end;
    fill(y, 0, shows_image ? geometry.across.begin : geometry.across.end);
    fill(y, geometry.across.end, canvas.width());
  }
}

/// Every row samples the same columns, so their taps are placed once for a wide strip of blocks.
void paint_upright(const ImageView& image, const Canvas& canvas, const Geometry& geometry) {
  constexpr int strip_blocks = 32;
  const Axis& across = geometry.across;
  std::array<Taps, strip_blocks> columns;
  Colours colours;
  for (int left = across.begin; left < across.end; left += strip_blocks * block_size) {
    const int right = std::min(left + strip_blocks * block_size, across.end);
    for (int x = left, b = 0; x < right; x += block_size, ++b)
      place_taps(columns[b], geometry.x_at(x + 0.5, 0), across.dx, image.width);
    for (int y = geometry.down.begin; y < geometry.down.end; ++y) {
      const double row = geometry.y_at(0, y + 0.5);
      for (int x = left, b = 0; x < right; x += block_size, ++b) {
        sample_row(image, columns[b], row, colours);
        canvas.store(colours, x, y, std::min(block_size, right - x));
      }
    }
  }
}

void paint_turned(const ImageView& image, const Canvas& canvas, const Geometry& geometry) {
  const Axis& across = geometry.across;
  Taps columns;
  Taps rows;
  Colours colours;
  for (int y = geometry.down.begin; y < geometry.down.end; ++y) {
    for (int x = across.begin; x < across.end; x += block_size) {
      place_taps(columns, geometry.x_at(x + 0.5, y + 0.5), across.dx, image.width);
      place_taps(rows, geometry.y_at(x + 0.5, y + 0.5), across.dy, image.height);
      sample_line(image, columns, rows, colours);
      canvas.store(colours, x, y, std::min(block_size, across.end - x));
    }
  }
}

/// The sampler reads pixels in pairs, so an image of one column is given a second.
ImageView with_two_columns(const ImageView& image, std::vector<std::uint8_t>& storage) {
  const int bytes = bytes_per_pixel(image.format);
  storage.resize(std::size_t{2} * image.height * bytes);
  for (std::ptrdiff_t i = 0; i < std::ptrdiff_t{2} * image.height; ++i)
    std::memcpy(&storage[i * bytes], image.pixels + i / 2 * image.stride, bytes);
  return checked({storage.data(), 2, image.height, image.format});
}

Point point(double x, double y) { return {static_cast<float>(x), static_cast<float>(y)}; }

}  // namespace
}  // namespace image

Point ImageMapping::to_image(Point in_tensor) const {
  return {origin.x + in_tensor.x * right.x + in_tensor.y * down.x,
          origin.y + in_tensor.x * right.y + in_tensor.y * down.y};
}

Point ImageMapping::to_tensor(Point in_image) const {
  const float x = in_image.x - origin.x;
  const float y = in_image.y - origin.y;
  const float area = right.x * down.y - right.y * down.x;
  return {(x * down.y - y * down.x) / area, (y * right.x - x * right.y) / area};
}

ImageMapping image_to_tensor(const ImageView& image, const Value& tensor, const ImageOptions& options) {
  ImageView source = image::checked(image);
  image::check_options(options);
  const image::Canvas canvas(tensor, source.format, options);
  const image::Geometry geometry = image::place(source, canvas, options);

  std::vector<std::uint8_t> widened;
  if (source.width == 1) source = image::with_two_columns(source, widened);
  image::paint_bars(canvas, geometry, options.padding);
  if (geometry.across.dy == 0 && geometry.down.dx == 0) {
    image::paint_upright(source, canvas, geometry);
  } else {
    image::paint_turned(source, canvas, geometry);
  }
  return {.origin = image::point(geometry.x_at(0, 0), geometry.y_at(0, 0)),
          .right = image::point(geometry.across.dx, geometry.across.dy),
          .down = image::point(geometry.down.dx, geometry.down.dy)};
}

}  // namespace ortkit
