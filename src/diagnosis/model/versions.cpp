#include "diagnosis/model/versions.hpp"

#include <algorithm>
#include <iterator>

namespace ortkit::diagnosis {
namespace {

struct FormatLimit {
  std::string_view release;
  std::int64_t ir_version;
  std::int64_t opset;
};

// The releases that raised a limit.
constexpr FormatLimit format_limits[] = {
    {"1.0", 6, 11},   {"1.3", 7, 12},   {"1.6", 7, 13},   {"1.8", 7, 14},   {"1.9", 8, 15},
    {"1.11", 8, 16},  {"1.12", 8, 17},  {"1.14", 8, 18},  {"1.15", 8, 19},  {"1.16", 9, 19},
    {"1.17", 9, 20},  {"1.18", 10, 21}, {"1.21", 10, 22}, {"1.23", 11, 23}, {"1.24", 13, 25},
    {"1.25", 13, 26}, {"1.32", 14, 28},
};

}  // namespace

std::string_view first_reader_of(std::int64_t ir_version, std::int64_t opset) {
  const auto* found = std::ranges::find_if(format_limits, [&](const FormatLimit& limit) {
    return limit.ir_version >= ir_version && limit.opset >= opset;
  });
  return found == std::end(format_limits) ? std::string_view() : found->release;
}

std::string_view newest_known_release() { return std::rbegin(format_limits)->release; }

}  // namespace ortkit::diagnosis
