#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "ortkit/error.hpp"
#include "ortkit/limits.hpp"

/// The limits as the readers see them. limits.cpp has the table.
namespace ortkit::limit {

enum Name {
  model_bytes,
  model_parts,
  nesting,
  rank,
  tensor_bytes,
  stream_bytes,
  text_bytes,
  header_bytes,
  unpacked_bytes,
  image_pixels,
  image_scans,
  log_bytes,
  library_table_bytes,
  library_needs,
  library_search_bytes,
};

inline constexpr const char* variable = "ORTKIT_LIMITS";

std::uint64_t value(Name name);

/// `what` leads up to the amount, such as "the shape has". It is only a lower bound if `at_least`.
[[noreturn]] void refuse(Name name, std::uint64_t amount, std::string_view what, bool at_least = false);

inline void check(Name name, std::uint64_t amount, std::string_view what) {
  if (amount > value(name)) refuse(name, amount, what);
}

/// For before a JSON parser, whose trees are copied and compared by recursion: checks size and nesting.
void check_json(std::string_view json, std::string_view what);

/// Sets the limits in a list such as "rank=80,tensor_bytes=64GiB". Throws `option-invalid`.
void set_all(std::string_view list);
/// Those that are not at their defaults, as such a list. A child process takes it in `variable`.
std::string changed();

/// "4096", "512MiB" or "2G".
std::optional<std::uint64_t> parse_size(std::string_view spelt);

/// The one wording of `limit-exceeded`. It is inline for the image files' library, which sees only exports.
inline Finding finding(const std::string& name, const std::string& problem, const std::string& value,
                       const std::string& enough) {
  const std::string setting = name + '=' + enough;
  return {.code = Code::limit_exceeded,
          .subject = name,
          .summary = problem + ", but the limit " + name + " is " + value,
          .fix = {"if that is intended, raise the limit: --limit " + setting + ", or " + variable + '=' +
                  setting + " in the environment, or set_limit"}};
}

}  // namespace ortkit::limit
