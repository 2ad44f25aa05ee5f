// Two models in a row with a 1080p tensor between them: through the host, and staying on the device.
// Usage: chain_bench FIRST.onnx SECOND.onnx BACKEND [PLUGIN_FOLDER]
#include <fmt/format.h>

#include "ortkit/session.hpp"
#include "overhead/race.hpp"

namespace {

struct Chain {
  Chain(const ortkit::Session& a, const ortkit::Session& b, bool on_device)
      : first(a.bind({{"x", {3 * 1080L, 1920}}})), second(b.bind()), stays(on_device) {
    if (stays) first.keep_on_device("y");
  }

  void run() {
    first.run();
    second.borrow_input("x", stays ? first.device_output("y") : first.output_value("y"));
    second.run();
  }

  std::size_t copies_in_a_run() {
    const std::size_t before = first.transfers() + second.transfers();
    run();
    return first.transfers() + second.transfers() - before;
  }

  ortkit::Binding first;
  ortkit::Binding second;
  bool stays;
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 4) return 2;
  const ortkit::SessionOptions options{.backends = ortkit::Backend::parse(argv[3]),
                                       .search = {argv + 4, argv + argc}};
  const ortkit::Session first(argv[1], options);
  const ortkit::Session second(argv[2], options);
  Chain through_host(first, second, false);
  Chain on_device(first, second, true);

  ortkit::bench::Race race;
  const std::size_t slow = race.enter([&] { through_host.run(); });
  const std::size_t fast = race.enter([&] { on_device.run(); });
  race.run(15, 2);
  fmt::print("a chain on {}, float32 3x1080x1920 between its models\n", first.backend());
  fmt::print("  through the host  {:7.1f} ms  {} copies\n", race.microseconds(slow) / 1000,
             through_host.copies_in_a_run());
  fmt::print("  on the device     {:7.1f} ms  {} copies  {:.2f}x\n", race.microseconds(fast) / 1000,
             on_device.copies_in_a_run(), race.ratio(slow, fast));
  return 0;
} catch (const ortkit::Error& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
