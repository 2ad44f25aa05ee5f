#include "fuzz/binary.hpp"

namespace ortkit::fuzz {
namespace {

void fuzz_macho(Bytes input) {
  if (text::chars(input).find_first_of("\xca\xce\xcf") != 0) return;
  attempt([&] { test_binary(input); });
  if (text::chars(input).starts_with('\xca')) test_binary(input, "aarch64");  // a universal file
}

const Target macho_target("macho", fuzz_macho);

}  // namespace
}  // namespace ortkit::fuzz
