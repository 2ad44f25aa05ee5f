#include "platform/command_line.hpp"

#include <fstream>

namespace ortkit::platform {

std::vector<std::string> command_line() {
  std::ifstream file("/proc/self/cmdline", std::ios::binary);
  std::string word;
  std::getline(file, word, '\0');
  std::vector<std::string> words;
  while (std::getline(file, word, '\0')) words.push_back(word);
  return words;
}

}  // namespace ortkit::platform
