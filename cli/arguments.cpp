#include "cli/arguments.hpp"

#include <fmt/format.h>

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

}  // namespace ortkit::cli
