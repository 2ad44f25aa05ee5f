#pragma once

#include <fmt/format.h>

#include <string_view>

#include "base/text.hpp"
#include "ortkit/error.hpp"
#include "platform/filesystem.hpp"

namespace ortkit::cli {

/// Throws `file-invalid` for a pipe, which a second reading would find empty or would wait on for ever.
inline void refuse_pipe(const std::filesystem::path& path, std::string_view rereader) {
  if (std::error_code ignored; fs::status(path, ignored).type() != fs::file_type::fifo) return;
  throw Error(
      {.code = Code::file_invalid,
       .subject = text::utf8(path),
       .summary = fmt::format("'{}' is a pipe, but {} reads it more than once", text::utf8(path), rereader),
       .fix = {"save it to a file first"}});
}

}  // namespace ortkit::cli
