#include "wav.hpp"

#include <bit>
#include <cstdint>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>

namespace vad {
namespace {

enum Encoding : std::uint32_t { integers = 1, floats = 3, extensible = 0xfffe };

std::uint32_t little_endian(std::string_view bytes) {
  std::uint32_t number = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i)
    number |= std::uint32_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
  return number;
}

// A recording that was streamed, or cut short, has less than its header says.
std::string_view find_chunk(std::string_view file, std::string_view name) {
  for (std::size_t at = 12; at + 8 <= file.size();) {
    const std::string_view body = file.substr(at + 8, little_endian(file.substr(at + 4, 4)));
    if (file.substr(at, 4) == name) return body;
    at += 8 + body.size() + body.size() % 2;
  }
  throw std::runtime_error("it has no '" + std::string(name) + "' chunk");
}

float decode(std::string_view bytes, std::uint32_t encoding) {
  std::uint32_t bits = little_endian(bytes) << (32 - 8 * bytes.size());
  if (encoding == floats) return std::bit_cast<float>(bits);
  if (bytes.size() == 1) bits ^= 0x80000000;  // only 8-bit samples are unsigned
  return static_cast<float>(static_cast<std::int32_t>(bits)) * 0x1p-31F;
}

}  // namespace

Audio read_wav(const std::filesystem::path& path) {
  const std::ifstream stream(path, std::ios::binary);
  if (!stream) throw std::runtime_error("it cannot be opened");
  const std::string file = (std::ostringstream() << stream.rdbuf()).str();
  if (file.size() < 12 || !file.starts_with("RIFF") || file.compare(8, 4, "WAVE") != 0)
    throw std::runtime_error("it is not a WAV file");

  const std::string_view format = find_chunk(file, "fmt ");
  if (format.size() < 16) throw std::runtime_error("its format is cut short");
  std::uint32_t encoding = little_endian(format.substr(0, 2));
  if (encoding == extensible && format.size() >= 26) encoding = little_endian(format.substr(24, 2));
  const std::size_t channels = little_endian(format.substr(2, 2));
  const std::size_t bits = little_endian(format.substr(14, 2));
  const std::size_t width = (bits + 7) / 8;
  if (channels == 0 ||
      !(encoding == integers ? width >= 1 && width <= 4 : encoding == floats && bits == 32)) {
    throw std::runtime_error("it has " + std::to_string(channels) + " channels of " + std::to_string(bits) +
                             " bits in encoding " + std::to_string(encoding) +
                             ", but only PCM and float32 are read");
  }

  const std::string_view data = find_chunk(file, "data");
  Audio audio{static_cast<int>(little_endian(format.substr(4, 4))),
              std::vector<float>(data.size() / (channels * width))};
  std::size_t at = 0;
  for (float& sample : audio.samples) {
    for (std::size_t channel = 0; channel < channels; ++channel, at += width)
      sample += decode(data.substr(at, width), encoding);
    sample /= static_cast<float>(channels);
  }
  return audio;
}

}  // namespace vad
