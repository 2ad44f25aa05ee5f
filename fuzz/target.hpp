#pragma once

#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <source_location>
#include <span>
#include <string_view>
#include <vector>

#include "base/text.hpp"
#include "ortkit/error.hpp"

namespace ortkit::fuzz {

using Bytes = std::span<const std::byte>;

/// Each file in targets/ defines one. An input fails it by a sanitizer's report, by an exception other than
/// `Error`, by a `require` that does not hold, or by taking too long.
struct Target {
  Target(std::string_view file_stem, void (*body)(Bytes)) : name(file_stem), test(body) {
    all().push_back(this);
  }

  /// Those that are linked into this program.
  static std::vector<const Target*>& all() {
    static std::vector<const Target*> targets;
    return targets;
  }

  std::string_view name;
  void (*test)(Bytes input);
};

inline void require(bool holds, std::source_location where = std::source_location::current()) {
  if (holds) return;
  std::fprintf(stderr, "SUMMARY: a property does not hold at %s:%u\n", where.file_name(), where.line());
  std::abort();
}

/// Runs a step that may refuse its input, and returns whether it did not.
template <class Step>
bool attempt(Step&& step) {
  try {
    step();
    return true;
  } catch (const Error& error) {
    require(!error.findings().front().summary.empty());
    require(!text::contains(error.what(), "\x1b"));
    return false;
  }
}

/// Runs a step that may not, such as reading back what we wrote.
template <class Step>
auto insist(Step&& step, std::source_location where = std::source_location::current()) {
  try {
    return step();
  } catch (const Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    require(false, where);
    throw;
  }
}

/// Takes the byte off the front that chooses what to do with the rest.
inline unsigned take_choice(Bytes& input) {
  if (input.empty()) return 0;
  const auto choice = std::to_integer<unsigned>(input.front());
  input = input.subspan(1);
  return choice;
}

/// For parsers that take a path. A target runs in a folder of its own.
inline std::filesystem::path as_file(Bytes input, const std::filesystem::path& path = "input") {
  std::filesystem::remove(path);  // which spares ext4 the flush that it gives a truncated file
  std::ofstream(path, std::ios::binary) << text::chars(input);
  return path;
}

}  // namespace ortkit::fuzz
