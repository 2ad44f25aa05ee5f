#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <vector>

#include "ortkit/image.hpp"
#include "support/findings.hpp"
#include "tensor/dtype.hpp"

namespace ortkit {
namespace {

using testing::ElementsAre;

std::vector<float> floats(const ImageView& image, const Shape& shape, const ImageOptions& options = {}) {
  const Value tensor = Value::zeros(DType::float32, shape);
  image_to_tensor(image, tensor, options);
  return {tensor.data<float>().begin(), tensor.data<float>().end()};
}

/// Red, green or blue at a position, from the definition of bilinear sampling.
double level_at(const ImageView& image, Point position, int colour) {
  const bool blue_first = image.format == PixelFormat::bgr || image.format == PixelFormat::bgra;
  const int byte = image.format == PixelFormat::grey ? 0 : blue_first ? 2 - colour : colour;
  double sum = 0;
  for (const double row : {std::floor(position.y - 0.5), std::floor(position.y + 0.5)}) {
    for (const double column : {std::floor(position.x - 0.5), std::floor(position.x + 0.5)}) {
      const int x = std::clamp(static_cast<int>(column), 0, image.width - 1);
      const int y = std::clamp(static_cast<int>(row), 0, image.height - 1);
      sum += (1 - std::abs(column + 0.5 - position.x)) * (1 - std::abs(row + 0.5 - position.y)) *
             image.pixels[y * image.stride + x * bytes_per_pixel(image.format) + byte];
    }
  }
  return sum;
}

TEST(ImageToTensor, MatchesTheDefinitionForAnyFormatStrideSizeAndRegion) {
  std::mt19937 random(7);
  const auto pick = [&](int low, int high) { return low + static_cast<int>(random() % (high - low + 1)); };
  for (int round = 0; round < 300; ++round) {
    SCOPED_TRACE(round);
    ImageView image{.width = pick(1, round % 3 == 0 ? 3 : 90), .height = pick(1, 9)};
    image.format = static_cast<PixelFormat>(pick(0, 4));
    const int row = image.width * bytes_per_pixel(image.format);
    image.stride = row + pick(0, 5);
    // Exactly the image's bytes, so that the address sanitizer sees a read past them.
    std::vector<std::uint8_t> bytes(image.stride * (image.height - 1) + row);
    for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random());
    image.pixels = bytes.data();
    if (pick(0, 1) == 1) {
      image.pixels += image.stride * (image.height - 1);
      image.stride = -image.stride;
    }

    const bool planar = pick(0, 1) == 1;
    const DType dtype = std::array{DType::float32, DType::float16, DType::uint8}[pick(0, 2)];
    ImageOptions options{.fit = pick(0, 1) == 1 ? Fit::crop : Fit::stretch,
                         .bgr = pick(0, 1) == 1,
                         .mean = {10, 20, 30},
                         .scale = {1, 0.5F, 2},
                         .layout = planar ? Layout::chw : Layout::hwc};
    const auto near = [&](int x, int y) { return Point{x + pick(-30, 30) / 7.F, y + pick(-30, 30) / 7.F}; };
    if (round % 2 == 1) options.region = {near(0, 0), near(image.width + 20, 0), near(0, image.height + 20)};
    const int width = round % 100 == 0 ? 2100 : pick(1, 140);
    const int height = pick(1, 5);
    const Value tensor = Value::zeros(dtype, planar ? Shape{3, height, width} : Shape{1, height, width, 3});
    const ImageMapping mapping = image_to_tensor(image, tensor, options);

    for (int i = 0; i < 3 * width * height; ++i) {
      const int c = planar ? i / (width * height) : i % 3;
      const int pixel = planar ? i % (width * height) : i / 3;
      const auto [y, x] = std::div(pixel, width);
      const Point position = mapping.to_image({x + 0.5F, y + 0.5F});
      double expected =
          (level_at(image, position, options.bgr ? 2 - c : c) - options.mean[c]) * options.scale[c];
      if (dtype == DType::uint8) expected = std::clamp(expected, 0.0, 255.0);
      const double rounding = dtype == DType::uint8 ? 0.5 : dtype == DType::float16 ? 0.125 : 0;
      ASSERT_NEAR(tensor::element_as_double(dtype, tensor.bytes(), i), expected, rounding + 0.02) << i;
    }
  }
}

TEST(ImageToTensor, CopiesAnImageOfTheSameSizeExactly) {
  const std::uint8_t pixels[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 253, 254, 255};
  EXPECT_THAT(floats({pixels, 2, 2}, {1, 3, 2, 2}), ElementsAre(1, 4, 7, 253, 2, 5, 8, 254, 3, 6, 9, 255));
  EXPECT_THAT(floats({pixels, 2, 2}, {1, 2, 2, 3}, {.bgr = true}),
              ElementsAre(3, 2, 1, 6, 5, 4, 9, 8, 7, 255, 254, 253));
}

TEST(ImageToTensor, LetterboxesAndCrops) {
  const std::uint8_t pixels[] = {10, 20, 30, 40};
  const ImageView wide{pixels, 4, 1, PixelFormat::grey};
  const ImageView tall{pixels, 1, 4, PixelFormat::grey};
  EXPECT_THAT(floats(wide, {1, 3, 2}, {.fit = Fit::letterbox, .mean = {4}}),
              ElementsAre(110, 110, 11, 31, 110, 110));
  EXPECT_THAT(floats(tall, {1, 2, 3}, {.fit = Fit::letterbox, .padding = 1}),
              ElementsAre(1, 15, 1, 1, 35, 1));
  EXPECT_THAT(floats(wide, {1, 1, 6}, {.fit = Fit::letterbox, .padding = 1, .centre = false}),
              ElementsAre(10, 20, 30, 40, 1, 1));
  EXPECT_THAT(floats(wide, {1, 1, 2}, {.fit = Fit::crop}), ElementsAre(20, 30));
  EXPECT_THAT(floats(tall, {1, 2, 1}, {.fit = Fit::crop, .centre = false}), ElementsAre(10, 20));
}

TEST(ImageToTensor, TakesARegionAtAnAngle) {
  const std::uint8_t pixels[] = {1, 2, 3, 4, 5, 6};
  const ImageView image{pixels, 3, 2, PixelFormat::grey};
  EXPECT_THAT(floats(image, {1, 3, 2}, {.region = Region{{0, 2}, {0, 0}, {3, 2}}}),
              ElementsAre(4, 1, 5, 2, 6, 3));
  EXPECT_THAT(floats(image, {1, 1, 2}, {.region = Region{{3, 2}, {1, 2}, {3, 1}}}), ElementsAre(6, 5));
}

TEST(ImageToTensor, MapsCoordinatesBothWays) {
  const std::vector<std::uint8_t> pixels(192 * 108);
  const ImageMapping mapping =
      image_to_tensor({pixels.data(), 192, 108, PixelFormat::grey}, Value::zeros(DType::uint8, {3, 64, 64}),
                      {.fit = Fit::letterbox});
  EXPECT_THAT(mapping.to_image({0, 14}), testing::FieldsAre(0, 0));
  EXPECT_THAT(mapping.to_image({64, 50}), testing::FieldsAre(192, 108));
  EXPECT_THAT(mapping.to_tensor({96, 54}), testing::FieldsAre(32, 32));
  const ImageMapping turned{{5, 7}, {1, 2}, {-2, 3}};
  EXPECT_THAT(turned.to_tensor(turned.to_image({3, 4})), testing::FieldsAre(3, 4));
}

TEST(ImageToTensor, GivesLumaToOneChannelAndFillsOnlyItsPlaceInABatch) {
  const std::uint8_t pixel[] = {200, 100, 50};
  const auto is = [](float level) { return testing::FloatNear(level, 1e-3F); };
  EXPECT_THAT(floats({pixel, 1, 1}, {3, 1, 1, 1}, {.bgr = true, .batch_index = 1}),
              ElementsAre(0, is(124.2F), 0));
  EXPECT_THAT(floats({pixel, 1, 1, PixelFormat::bgr}, {1, 1, 1}), ElementsAre(is(96.45F)));
}

TEST(ImageToTensor, RoundsToFloat16AsTheScalarConversionDoes) {
  std::vector<std::uint8_t> ramp(256);
  std::iota(ramp.begin(), ramp.end(), 0);
  const Value tensor = Value::zeros(DType::float16, {1, 1, 256});
  for (const float scale : {1e-9F, 0x1p-25F, 3e-7F, 1 / 255.F, -1.F, 33.F, 514.F, 1e30F}) {
    image_to_tensor({ramp.data(), 256, 1, PixelFormat::grey}, tensor, {.mean = {127.5F}, .scale = {scale}});
    for (int i = 0; i < 256; ++i)
      ASSERT_EQ(tensor.data<Float16>()[i].bits, Float16((i - 127.5F) * scale).bits) << i << " " << scale;
  }
}

TEST(ImageToTensor, RefusesWhatCannotWork) {
  const std::uint8_t pixels[12] = {};
  const ImageView image{pixels, 2, 2};
  EXPECT_FINDING(floats({}, {3, 2, 2}), Code::input_mismatch, "0x0");
  EXPECT_FINDING(floats({pixels, 2, 2, PixelFormat::rgb, 5}, {3, 2, 2}), Code::input_mismatch, "6 bytes",
                 "of 5");
  EXPECT_FINDING(floats(image, {2, 2}), Code::input_mismatch, "3 or 4 dimensions");
  EXPECT_FINDING(floats(image, {1, 4, 2, 2}), Code::input_mismatch, "1 or 3 channels", "[1, 4, 2, 2]");
  EXPECT_FINDING(floats(image, {1, 3, 0, 2}), Code::input_mismatch, "sides");
  EXPECT_FINDING(floats(image, {2, 3, 2, 2}, {.batch_index = 2}), Code::input_mismatch, "batch index 2");
  EXPECT_FINDING(image_to_tensor(image, Value::zeros(DType::int64, {3, 2, 2})), Code::input_mismatch,
                 "int64");
  EXPECT_FINDING(floats(image, {3, 2, 2}, {.scale = {1, NAN, 1}}), Code::option_invalid, "scale");
  EXPECT_FINDING(floats(image, {3, 2, 2}, {.region = Region{}}), Code::option_invalid, "region");
  EXPECT_FINDING(floats(image, {3, 2, 2}, {.region = Region{{}, {NAN, 0}, {0, 1}}}), Code::option_invalid,
                 "region");
}

}  // namespace
}  // namespace ortkit
