#include <png.h>

#include <csetjmp>
#include <cstdio>
#include <cstring>
#include <new>

#include "image/file/codecs.hpp"
#include "image/file/exif.hpp"
#include "image/view.hpp"

namespace ortkit::image {
namespace {

/// libpng's state for one file.
class Png {
 public:
  enum class Mode { read, write };

  explicit Png(Mode mode) : mode_(mode) {
    const auto create = mode == Mode::read ? png_create_read_struct : png_create_write_struct;
    png = create(PNG_LIBPNG_VER_STRING, this, on_error, [](png_structp, png_const_charp) {});
    info = png_create_info_struct(png);
    if (info == nullptr) {
      destroy();
      throw std::bad_alloc();
    }
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  }
  Png(const Png&) = delete;
  Png& operator=(const Png&) = delete;
  ~Png() { destroy(); }

  /// Makes calls to libpng, which reports an error by a jump: `calls` must hold nothing with a destructor.
  template <class Calls>
  void attempt(const Calls& calls) {
    if (setjmp(png_jmpbuf(png)) != 0) {
      if (mode_ == Mode::read) damaged("PNG", message_);
      throw Error({.code = Code::output_failed, .summary = std::string("cannot encode a PNG: ") + message_});
    }
    calls();
  }

  png_structp png = nullptr;
  png_infop info = nullptr;

 private:
  static void on_error(png_structp png, png_const_charp message) {
    auto* self = static_cast<Png*>(png_get_error_ptr(png));
    std::snprintf(self->message_, sizeof self->message_, "%s", message);
    png_longjmp(png, 1);
  }

  void destroy() {
    if (mode_ == Mode::read) {
      png_destroy_read_struct(&png, &info, nullptr);
    } else {
      png_destroy_write_struct(&png, &info);
    }
  }

  Mode mode_;
  char message_[256] = {};
};

void take_bytes(png_structp png, png_bytep out, std::size_t count) {
  auto& rest = *static_cast<std::span<const std::byte>*>(png_get_io_ptr(png));
  if (count > rest.size()) png_error(png, "the file is cut short");
  std::memcpy(out, rest.data(), count);
  rest = rest.subspan(count);
}

void append_bytes(png_structp png, png_bytep data, std::size_t count) {
  auto& out = *static_cast<std::vector<std::byte>*>(png_get_io_ptr(png));
  const auto* bytes = reinterpret_cast<const std::byte*>(data);
  bool appended = true;
  try {
    out.insert(out.end(), bytes, bytes + count);
  } catch (const std::bad_alloc&) {
    appended = false;
  }
  if (!appended) png_error(png, "out of memory");
}

}  // namespace

Stored read_png(std::span<const std::byte> bytes, const DecodeOptions& options) {
  Png file(Png::Mode::read);
  png_struct* const png = file.png;
  png_info* const info = file.info;
  file.attempt([&] {
    png_set_read_fn(png, &bytes, take_bytes);
    // Skip text and colour profiles, which may be compressed and of any size.
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT, reinterpret_cast<png_const_bytep>("eXIf"),
                                1);
    png_read_info(png, info);
  });
  check_size(png_get_image_width(png, info), png_get_image_height(png, info));

  int passes = 1;
  file.attempt([&] {
    const bool has_alpha = (png_get_color_type(png, info) & PNG_COLOR_MASK_ALPHA) != 0 ||
                           png_get_valid(png, info, PNG_INFO_tRNS) != 0;
    png_set_expand(png);
    png_set_scale_16(png);
    if (has_alpha || !options.keep_format) png_set_gray_to_rgb(png);
    passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
  });

  Stored stored;
  Image& image = stored.image;
  const int channels = png_get_channels(png, info);
  const std::size_t row = png_get_rowbytes(png, info);
  image.width = static_cast<int>(png_get_image_width(png, info));
  image.height = static_cast<int>(png_get_image_height(png, info));
  image.format = channels == 1 ? PixelFormat::grey : channels == 3 ? PixelFormat::rgb : PixelFormat::rgba;
  image.pixels.resize(row * image.height);
  file.attempt([&] {
    for (int pass = 0; pass < passes; ++pass) {
      for (int y = 0; y < image.height; ++y) png_read_row(png, &image.pixels[y * row], nullptr);
    }
    png_read_end(png, info);
  });

  png_uint_32 size = 0;
  png_bytep exif = nullptr;
  if (png_get_eXIf_1(png, info, &size, &exif) != 0) stored.orientation = exif_orientation({exif, size});
  return stored;
}

std::vector<std::byte> write_png(const ImageView& image) {
  const int bytes = bytes_per_pixel(image.format);
  const int type = bytes == 1 ? PNG_COLOR_TYPE_GRAY : bytes == 3 ? PNG_COLOR_TYPE_RGB : PNG_COLOR_TYPE_RGBA;
  std::vector<std::byte> out;
  Png file(Png::Mode::write);
  file.attempt([&] {
    png_set_write_fn(file.png, &out, append_bytes, [](png_structp) {});
    png_set_IHDR(file.png, file.info, image.width, image.height, 8, type, PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(file.png, file.info);
    if (is_blue_first(image.format)) png_set_bgr(file.png);
    for (int y = 0; y < image.height; ++y) png_write_row(file.png, image.pixels + y * image.stride);
    png_write_end(file.png, nullptr);
  });
  return out;
}

}  // namespace ortkit::image
