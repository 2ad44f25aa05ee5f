// How long a model takes to open on the CPU: as it is, compiled, and from the cache.
//
//     bench_start SCRATCH_FOLDER MODEL...

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <functional>
#include <vector>

#include "ortkit/compile.hpp"
#include "ortkit/session.hpp"

namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

constexpr int rounds = 31;

double milliseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

double time_open(const fs::path& model, const ortkit::SessionOptions& options) {
  const Clock::time_point start = Clock::now();
  const ortkit::Session session(model, options);
  return milliseconds_since(start);
}

double time_read(const fs::path& file) {
  std::vector<char> bytes(fs::file_size(file));
  const Clock::time_point start = Clock::now();
  std::ifstream(file, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  return milliseconds_since(start);
}

// The median of each. They take turns, so that they meet the same noise.
std::array<double, 4> medians(const std::array<std::function<double()>, 4>& ways) {
  std::array<std::vector<double>, 4> times;
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < ways.size(); ++i) times[i].push_back(ways[i]());
  }
  std::array<double, 4> result{};
  for (std::size_t i = 0; i < ways.size(); ++i) {
    std::ranges::sort(times[i]);
    result[i] = times[i][rounds / 2];
  }
  return result;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3) return 2;
  const fs::path scratch = argv[1];
  fs::create_directories(scratch);
  const ortkit::SessionOptions plain{.threads = 1};
  const ortkit::SessionOptions cached{.threads = 1, .cache = scratch / "cache"};
  const fs::path compiled = scratch / "compiled.onnx";

  double compiled_gain = 1;
  double cached_gain = 1;
  std::printf("%-40s %8s %8s %8s %8s  %s\n", "ms to open", "source", "compiled", "hit", "one read",
              "hit, less the read, to compiled");
  for (int i = 2; i < argc; ++i) {
    const fs::path model = argv[i];
    ortkit::compile_model(model, compiled, {.session = plain, .force = true});
    time_open(model, cached);
    const auto [source, direct, hit, read] =
        medians({[&] { return time_open(model, plain); }, [&] { return time_open(compiled, plain); },
                 [&] { return time_open(model, cached); }, [&] { return time_read(model); }});
    std::printf("%-40s %8.1f %8.1f %8.1f %8.1f  %+.0f%%\n", model.filename().string().c_str(), source, direct,
                hit, read, 100 * ((hit - read) / direct - 1));
    compiled_gain *= source / direct;
    cached_gain *= source / hit;
  }
  const double root = 1.0 / (argc - 2);
  std::printf("faster than the source, as a geometric mean: compiled %.2fx, cache hit %.2fx\n",
              std::pow(compiled_gain, root), std::pow(cached_gain, root));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
