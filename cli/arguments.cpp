#include "cli/arguments.hpp"

#include <fmt/format.h>

#include "ortkit/error.hpp"

namespace ortkit::cli {

Arguments::Entry& Arguments::add(std::string names, std::string placeholder, std::string help,
                                 std::function<void(const std::string&)> store) {
  entries_.push_back({std::move(names), std::move(placeholder), std::move(help), group_, std::move(store)});
  return entries_.back();
}

void Arguments::not_a_number(const std::string& names, const std::string& word, bool whole) {
  const std::string option(text::split(names, ',').back());
  invalid_option(option,
                 fmt::format("{} takes a {}number, but got '{}'", option, whole ? "whole " : "", word));
}

void usage_error(std::string option, std::string summary, std::vector<std::string> fix) {
  throw Error({.code = Code::option_invalid,
               .subject = std::move(option),
               .summary = std::move(summary),
               .fix = std::move(fix)});
}

}  // namespace ortkit::cli
