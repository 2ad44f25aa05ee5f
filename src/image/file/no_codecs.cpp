// Takes the place of png.cpp and jpeg.cpp where their libraries were not found, as in many cross builds.

#include "image/file/codecs.hpp"
#include "ortkit/error.hpp"

namespace ortkit::image {
namespace {

[[noreturn]] void not_built(Code code) {
  throw Error({.code = code,
               .summary = "this ortkit was built without libpng and libjpeg, so it has no image files",
               .fix = {"install the development packages of both, and build ortkit again"}});
}

}  // namespace

Stored read_png(std::span<const std::byte>, const DecodeOptions&) { not_built(Code::file_invalid); }
Stored read_jpeg(std::span<const std::byte>, const DecodeOptions&) { not_built(Code::file_invalid); }
std::vector<std::byte> write_png(const ImageView&) { not_built(Code::output_failed); }

}  // namespace ortkit::image
