#include "diagnosis/log/index.hpp"

#include <stdexcept>
#include <utility>

namespace ortkit::diagnosis::log {

std::span<const Rule> all_rules() {
  static const std::vector<Rule> rules = [] {
    std::vector<Rule> all;
    for (const auto part : {path_rules, library_rules, linking_rules, runtime_rules, gpu_rules, backend_rules,
                            model_rules, operator_rules, caller_rules, run_rules}) {
      for (Rule& rule : part()) all.push_back(std::move(rule));
    }
    return all;
  }();
  return rules;
}

const Index& Index::get() {
  static const Index index;
  return index;
}

Index::Index() : slots_(std::size_t{1} << hash_bits) {
  std::map<std::string_view, std::size_t> positions;
  for (const Rule& rule : all_rules()) {
    for (const std::string_view source : rule.near + rule.unless + rule.excuses + rule.details)
      contexts_.try_emplace(source, source);
    for (const std::string_view source : rule.patterns) {
      const auto [place, is_new] = positions.try_emplace(source, entries_.size());
      if (is_new) {
        Entry& entry = entries_.emplace_back(Entry{Pattern(source), {}});
        const std::string_view anchor = entry.pattern.anchor();
        if (anchor.size() < gram)
          throw std::logic_error("too few words in the pattern: " + std::string(source));
        entry.next = std::exchange(slots_[hash(&anchor[anchor.size() - gram])],
                                   static_cast<std::uint16_t>(entries_.size()));
      }
      entries_[place->second].rules.push_back(&rule);
    }
  }
}

}  // namespace ortkit::diagnosis::log
