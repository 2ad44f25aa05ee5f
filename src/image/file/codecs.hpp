#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "ortkit/image_file.hpp"

// This library is linked beside the shared one, so it can use only what that exports.

namespace ortkit::image {

/// A file's pixels as they are stored: grey, rgb or rgba.
struct Stored {
  Image image{};
  int orientation = 1;  ///< As EXIF numbers them.
};

Stored read_png(std::span<const std::byte> bytes, const DecodeOptions& options);
Stored read_jpeg(std::span<const std::byte> bytes, const DecodeOptions& options);
std::vector<std::byte> write_png(const ImageView& image);

/// Throws `limit-exceeded` if an image of this size may not be decoded.
void check_size(std::int64_t width, std::int64_t height, const DecodeOptions& options);
/// Throws `file-invalid`.
[[noreturn]] void damaged(const std::string& format, const std::string& reason);

}  // namespace ortkit::image
