#include <csetjmp>
#include <cstdio>
#include <cstring>
// jpeglib.h needs <cstdio> first, and jerror.h needs jpeglib.h.
#include <jpeglib.h>
//
#include <jerror.h>

#include "image/file/codecs.hpp"
#include "image/file/exif.hpp"

namespace ortkit::image {
namespace {

/// libjpeg's state for one file.
class Jpeg {
 public:
  Jpeg() {
    state.err = jpeg_std_error(&errors_);
    errors_.error_exit = on_error;
    errors_.emit_message = on_message;
    progress_.progress_monitor = on_progress;
    state.client_data = this;
    attempt([this] { jpeg_create_decompress(&state); });
    state.progress = &progress_;
  }
  Jpeg(const Jpeg&) = delete;
  Jpeg& operator=(const Jpeg&) = delete;
  ~Jpeg() { jpeg_destroy_decompress(&state); }

  /// Makes calls to libjpeg, which reports an error by a jump: `calls` must hold nothing with a destructor.
  template <class Calls>
  void attempt(const Calls& calls) {
    if (setjmp(jump_) != 0) {
      check_limit("image_scans", scans(), "the image has at least " + std::to_string(scans()) + " scans");
      damaged("JPEG", message_);
    }
    calls();
  }

  jpeg_decompress_struct state{};

 private:
  static Jpeg& owner(j_common_ptr common) { return *static_cast<Jpeg*>(common->client_data); }

  static void on_error(j_common_ptr common) {
    common->err->format_message(common, owner(common).message_);
    std::longjmp(owner(common).jump_, 1);
  }

  /// libjpeg only warns when it makes up the pixels that it cannot read. Other oddities are common and
  /// harmless.
  static void on_message(j_common_ptr common, int level) {
    if (level >= 0) return;
    for (const int lost : {JWRN_JPEG_EOF, JWRN_HIT_MARKER, JWRN_HUFF_BAD_CODE, JWRN_MUST_RESYNC}) {
      if (common->err->msg_code == lost) on_error(common);
    }
  }

  static void on_progress(j_common_ptr common) {
    Jpeg& self = owner(common);
    if (self.scans() > self.most_scans_) std::longjmp(self.jump_, 1);
  }

  /// Each scan of a progressive file passes over the whole image. Encoders write about ten.
  std::uint64_t scans() const { return static_cast<std::uint64_t>(state.input_scan_number); }

  std::uint64_t most_scans_ = limit_named("image_scans");
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  std::jmp_buf jump_{};
  char message_[JMSG_LENGTH_MAX] = {};
};

int jpeg_orientation(const jpeg_decompress_struct& state) {
  for (auto* marker = state.marker_list; marker != nullptr; marker = marker->next) {
    if (marker->data_length > 6 && std::memcmp(marker->data, "Exif", 4) == 0)
      return exif_orientation({marker->data + 6, marker->data_length - 6});
  }
  return 1;
}

/// Files hold each ink inverted, as Photoshop first wrote them.
void inks_to_rgb(std::vector<std::uint8_t>& pixels) {
  const std::size_t count = pixels.size() / 4;
  for (std::size_t i = 0; i < count; ++i) {
    const int black = pixels[4 * i + 3];
    for (int c = 0; c < 3; ++c)
      pixels[3 * i + c] = static_cast<std::uint8_t>((pixels[4 * i + c] * black + 127) / 255);
  }
  pixels.resize(3 * count);
}

}  // namespace

Stored read_jpeg(std::span<const std::byte> bytes, const DecodeOptions& options) {
  Jpeg file;
  jpeg_decompress_struct& state = file.state;
  file.attempt([&] {
    jpeg_mem_src(&state, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    jpeg_save_markers(&state, JPEG_APP0 + 1, 0xFFFF);
    jpeg_read_header(&state, TRUE);
  });
  check_size(state.image_width, state.image_height);

  Stored stored{.orientation = jpeg_orientation(state)};
  Image& image = stored.image;
  const bool grey = state.num_components == 1 && options.keep_format;
  const bool inks = state.num_components == 4;
  state.out_color_space = grey ? JCS_GRAYSCALE : inks ? JCS_CMYK : JCS_RGB;
  file.attempt([&] { jpeg_start_decompress(&state); });

  const std::size_t row = std::size_t{state.output_width} * state.output_components;
  image.width = static_cast<int>(state.output_width);
  image.height = static_cast<int>(state.output_height);
  image.format = grey ? PixelFormat::grey : PixelFormat::rgb;
  image.pixels.resize(row * state.output_height);
  file.attempt([&] {
    while (state.output_scanline < state.output_height) {
      JSAMPROW next = &image.pixels[state.output_scanline * row];
      jpeg_read_scanlines(&state, &next, 1);
    }
  });
  if (inks) inks_to_rgb(image.pixels);
  return stored;
}

}  // namespace ortkit::image
