#include <cstdint>
#include <ctime>

#include "fuzz/target.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace ortkit::fuzz;
  const std::clock_t start = std::clock();  // CPU time: libFuzzer's own timeout misfires on a busy machine
  attempt([&] { Target::all().front()->test(std::as_bytes(std::span(data, size))); });
  require(std::clock() - start < 10 * CLOCKS_PER_SEC);
  return 0;
}
