#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

namespace ortkit::bench {

/// Times several actions in short turns, so that whatever else the machine does falls on them all alike.
class Race {
 public:
  /// Returns the entrant's number.
  template <class Action>
  std::size_t enter(Action action) {
    turns_.emplace_back([action](int runs) {
      const auto started = std::chrono::steady_clock::now();
      for (int run = 0; run < runs; ++run) action();
      return std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count() / runs;
    });
    seconds_.emplace_back();
    return turns_.size() - 1;
  }

  void run(int rounds, int runs_a_turn) {
    for (const auto& warm_up : turns_) warm_up(std::max(runs_a_turn, 5));
    for (int round = 0; round < rounds; ++round) {
      for (std::size_t i = 0; i < turns_.size(); ++i) {
        const std::size_t entrant = round % 2 == 0 ? i : turns_.size() - 1 - i;
        seconds_[entrant].push_back(turns_[entrant](runs_a_turn));
      }
    }
  }

  double microseconds(std::size_t entrant) const { return median(seconds_[entrant]) * 1e6; }

  /// The median, over the rounds, of `a`'s time divided by `b`'s.
  double ratio(std::size_t a, std::size_t b) const {
    std::vector<double> ratios(seconds_[a].size());
    std::ranges::transform(seconds_[a], seconds_[b], ratios.begin(), std::divides());
    return median(std::move(ratios));
  }

 private:
  static double median(std::vector<double> values) {
    std::ranges::sort(values);
    return values[values.size() / 2];
  }

  std::vector<std::function<double(int)>> turns_;
  std::vector<std::vector<double>> seconds_;
};

}  // namespace ortkit::bench
