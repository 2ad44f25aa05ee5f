#include "platform/command_line.hpp"

#include "platform/windows/arguments.hpp"
#include "platform/windows/win32.hpp"

namespace ortkit::platform {
namespace {

// Backslashes are themselves, except before a quote: there they come in pairs, and one more escapes it.
std::string quote_argument(const std::string& word) {
  if (!word.empty() && word.find_first_of(" \t\n\v\"") == std::string::npos) return word;
  std::string result = "\"";
  std::size_t backslashes = 0;
  for (const char letter : word) {
    if (letter == '"') result.append(backslashes + 1, '\\');
    backslashes = letter == '\\' ? backslashes + 1 : 0;
    result += letter;
  }
  return result.append(backslashes, '\\') + '"';
}

// In a program's name, a backslash is never an escape.
std::string take_word(std::string_view& line, bool is_program) {
  std::string word;
  std::size_t backslashes = 0;
  for (bool quoted = false; !line.empty() && (quoted || (line[0] != ' ' && line[0] != '\t'));
       line.remove_prefix(1)) {
    const std::size_t before =
        std::exchange(backslashes, line[0] == '\\' && !is_program ? backslashes + 1 : 0);
    if (line[0] != '"') {
      word += line[0];
      continue;
    }
    word.resize(word.size() - (before + 1) / 2);
    const bool doubled = before % 2 == 0 && quoted && !is_program && line.starts_with("\"\"");
    if (doubled) line.remove_prefix(1);
    if (before % 2 == 1 || doubled) {
      word += '"';
    } else {
      quoted = !quoted;
    }
  }
  return word;
}

}  // namespace

std::string join_command_line(std::span<const std::string> words) {
  std::string line = '"' + words.front() + '"';
  for (const std::string& word : words.subspan(1)) line += ' ' + quote_argument(word);
  return line;
}

std::vector<std::string> split_command_line(std::string_view line) {
  std::vector<std::string> words{take_word(line, true)};
  while (line.find_first_not_of(" \t") != std::string_view::npos) {
    line.remove_prefix(line.find_first_not_of(" \t"));
    words.push_back(take_word(line, false));
  }
  return words;
}

// Not CommandLineToArgvW: it brings in the shell and the window manager, which a service may not have.
std::vector<std::string> command_line() {
  std::vector<std::string> words = split_command_line(narrow(::GetCommandLineW()));
  words.erase(words.begin());
  return words;
}

}  // namespace ortkit::platform
