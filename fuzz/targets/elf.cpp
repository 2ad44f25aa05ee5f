#include "fuzz/binary.hpp"

namespace ortkit::fuzz {
namespace {

void fuzz_elf(Bytes input) {
  if (!text::chars(input).starts_with("MZ")) test_binary(input);  // with whatever is no library at all
}

const Target elf_target("elf", fuzz_elf);

}  // namespace
}  // namespace ortkit::fuzz
