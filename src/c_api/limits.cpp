#include "ortkit/limits.hpp"

#include <algorithm>

#include "c_api/guard.hpp"

using namespace ortkit;
using namespace ortkit::c_api;

namespace {

// Only for its texts, which must last. The values may have changed since.
const std::vector<Limit>& described_limits() {
  static const auto& described = *new std::vector<Limit>(limits());
  return described;
}

const char* text_of_limit(size_t index, std::string Limit::* text) noexcept {
  return or_null([&] {
    const std::vector<Limit>& described = described_limits();
    return index < described.size() ? (described[index].*text).c_str() : nullptr;
  });
}

}  // namespace

const char* ortkit_limit_name(size_t index) { return text_of_limit(index, &Limit::name); }
const char* ortkit_limit_meaning(size_t index) { return text_of_limit(index, &Limit::meaning); }

ortkit_status ortkit_limit_get(const char* name, uint64_t* value, ortkit_report** error) {
  return guarded(error, [&] {
    uint64_t& current = result(value, "value");
    const std::vector<Limit> all = limits();
    const auto found = std::ranges::find(all, text_argument(name, "name"), &Limit::name);
    if (found == all.end()) {
      refuse(Code::option_invalid, name, std::string("there is no limit '") + name + "'",
             {"ortkit_limit_name lists them"});
    }
    current = found->value;
  });
}

ortkit_status ortkit_limit_set(const char* name, uint64_t value, ortkit_report** error) {
  return guarded(error, [&] { set_limit(text_argument(name, "name"), value); });
}
