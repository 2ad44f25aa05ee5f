#include "fuzz/binary.hpp"

namespace ortkit::fuzz {
namespace {

void fuzz_pe(Bytes input) {
  if (text::chars(input).starts_with("MZ")) test_binary(input);
}

const Target pe_target("pe", fuzz_pe);

}  // namespace
}  // namespace ortkit::fuzz
