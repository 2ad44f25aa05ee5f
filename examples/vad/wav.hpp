#pragma once

#include <filesystem>
#include <vector>

namespace vad {

struct Audio {
  int rate = 0;
  std::vector<float> samples;  ///< The mean of the channels, from -1 to 1.
};

/// Reads integer samples of 8 to 32 bits, or 32-bit floats. Throws `std::runtime_error`.
Audio read_wav(const std::filesystem::path& path);

}  // namespace vad
