#pragma once

#include <span>
#include <vector>

namespace vad {

struct Segment {
  double start = 0;  ///< In seconds.
  double end = 0;
};

/// The stretches of speech in a recording of `length` seconds, with the silero-vad package's thresholds.
std::vector<Segment> find_speech(std::span<const float> probabilities, double length);

}  // namespace vad
