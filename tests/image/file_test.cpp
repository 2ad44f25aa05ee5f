#include <cstdint>
#include <span>
#include <vector>

#include "limits/scoped_limit.hpp"
#include "ortkit/image_file.hpp"
#include "support/findings.hpp"
#include "support/paths.hpp"

namespace ortkit {
namespace {

TEST(ImageFile, EncodesBlueFirstRowsWithAnyStride) {
  const std::uint8_t pixels[] = {1, 2, 3, 99, 4, 5, 6};
  const Image image = decode_image(encode_png({pixels + 4, 1, 2, PixelFormat::bgr, -4}));
  EXPECT_THAT(image.pixels, testing::ElementsAre(6, 5, 4, 3, 2, 1));
}

TEST(ImageFile, TheLimitCountsPixels) {
  const std::uint8_t pixels[6] = {};
  const std::vector<std::byte> png = encode_png({pixels, 3, 2, PixelFormat::grey});
  const test::ScopedLimit enough("image_pixels", 6);
  EXPECT_EQ(decode_image(png).width, 3);
  const test::ScopedLimit too_few("image_pixels", 5);
  EXPECT_FINDING(decode_image(png), Code::limit_exceeded, "3x2", "image_pixels is 5");
}

TEST(ImageFile, EveryPngThatIsCutShortIsRefused) {
  const std::uint8_t pixels[12] = {1, 2, 3};
  const std::vector<std::byte> png = encode_png({pixels, 2, 2});
  for (std::size_t size = 0; size < png.size(); ++size)
    EXPECT_FINDING(decode_image(std::span(png).first(size)), Code::file_invalid, "") << size;
}

TEST(ImageFile, SaysWhyAPathCannotBeRead) {
  const test::Scratch scratch;
  EXPECT_FINDING(load_image(scratch / "absent.png"), Code::file_invalid, "absent.png", "No such file");
  EXPECT_FINDING(load_image(scratch.path()), Code::file_invalid, "directory");
}

}  // namespace
}  // namespace ortkit
