#include "segments.hpp"

#include <algorithm>

#include "detector.hpp"

namespace vad {
namespace {

constexpr double speech_from = 0.5;
constexpr double silence_below = 0.35;
constexpr double shortest_speech = 0.25;
constexpr double shortest_pause = 0.1;
constexpr double margin = 0.03;  // less than half a pause, so segments never meet

double time_of(std::size_t window) { return static_cast<double>(window) * window_seconds; }

// The first window of the first pause after `start` that is long enough, or the number of windows.
std::size_t end_of_speech(std::span<const float> probabilities, std::size_t start) {
  const std::size_t none = probabilities.size();
  std::size_t pause = none;
  for (std::size_t i = start; i < probabilities.size(); ++i) {
    if (probabilities[i] >= speech_from) pause = none;
    if (probabilities[i] >= silence_below) continue;
    pause = std::min(pause, i);
    if (time_of(i - pause) >= shortest_pause) return pause;
  }
  return none;
}

}  // namespace

std::vector<Segment> find_speech(std::span<const float> probabilities, double length) {
  std::vector<Segment> segments;
  for (std::size_t i = 0; i < probabilities.size(); ++i) {
    if (!(probabilities[i] >= speech_from)) continue;
    const double start = time_of(i);
    i = end_of_speech(probabilities, i);
    const double end = std::min(time_of(i), length);
    if (end - start > shortest_speech)
      segments.push_back({std::max(start - margin, 0.0), std::min(end + margin, length)});
  }
  return segments;
}

}  // namespace vad
