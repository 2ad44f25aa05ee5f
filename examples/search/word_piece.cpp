#include "word_piece.hpp"

#include <algorithm>
#include <bit>
#include <cctype>
#include <fstream>
#include <stdexcept>

namespace search {
namespace {

constexpr std::size_t longest_word = 100;

// Takes one UTF-8 character off the front of `text`.
std::string_view take_character(std::string_view& text) {
  const int length = std::clamp(std::countl_one(static_cast<unsigned char>(text.front())), 1, 4);
  const std::string_view character = text.substr(0, static_cast<std::size_t>(length));
  text.remove_prefix(character.size());
  return character;
}

char32_t code_point(std::string_view character) {
  char32_t code = static_cast<unsigned char>(character.front());
  if (character.size() > 1) code &= 0x7fU >> character.size();
  for (const char byte : character.substr(1)) code = code << 6 | (static_cast<unsigned char>(byte) & 0x3fU);
  return code;
}

bool is_space(char32_t code) { return code <= U' ' || code == 0xa0 || code == 0x3000; }

// Punctuation and Chinese characters are words by themselves.
bool stands_alone(char32_t code) {
  if (code < 0x80) return std::ispunct(static_cast<int>(code)) != 0;
  return std::u32string_view(U"\u00a1\u00ab\u00bb\u00bf").find(code) != std::u32string_view::npos ||
         (code >= 0x2010 && code <= 0x2027) || (code >= 0x3001 && code <= 0x3003) ||
         (code >= 0x3400 && code <= 0x9fff) || (code >= 0xff01 && code <= 0xff0f);
}

std::string folded(std::string_view character, char32_t code) {
  // The letter under each of U+00C0 to U+00FF, or a space where there is none.
  constexpr std::string_view bare = "aaaaaa ceeeeiiii nooooo  uuuuy  aaaaaa ceeeeiiii nooooo  uuuuy y";
  if (code < 0x80) return {static_cast<char>(std::tolower(static_cast<int>(code)))};
  if (code >= 0xc0 && code <= 0xff && bare[code - 0xc0] != ' ') return {bare[code - 0xc0]};
  return std::string(character);
}

std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words(1);
  while (!text.empty()) {
    const std::string_view character = take_character(text);
    const char32_t code = code_point(character);
    if (is_space(code)) {
      words.emplace_back();
    } else if (stands_alone(code)) {
      words.emplace_back(character);
      words.emplace_back();
    } else {
      words.back() += folded(character, code);
    }
  }
  return words;
}

}  // namespace

WordPiece::WordPiece(const std::filesystem::path& vocabulary) {
  std::ifstream file(vocabulary);
  std::int64_t id = 0;
  for (std::string piece; std::getline(file, piece);) ids_.emplace(piece, id++);
  if (!ids_.contains("[CLS]") || !ids_.contains("[SEP]") || !ids_.contains("[UNK]"))
    throw std::runtime_error("cannot read a BERT vocabulary from " + vocabulary.string());
}

std::vector<std::int64_t> WordPiece::encode(std::string_view text, std::size_t most) const {
  std::vector<std::int64_t> ids{ids_.at("[CLS]")};
  for (const std::string& word : words_of(text)) {
    for (const std::int64_t id : pieces_of(word)) {
      if (ids.size() + 1 < most) ids.push_back(id);
    }
  }
  ids.push_back(ids_.at("[SEP]"));
  return ids;
}

// Takes the longest known piece again and again. Pieces after the first are listed with "##" in front.
std::vector<std::int64_t> WordPiece::pieces_of(const std::string& word) const {
  if (word.size() > longest_word) return {ids_.at("[UNK]")};
  std::vector<std::int64_t> ids;
  for (std::size_t start = 0; start < word.size();) {
    const std::string mark = start == 0 ? "" : "##";
    std::size_t length = word.size() - start;
    while (length > 0 && !ids_.contains(mark + word.substr(start, length))) --length;
    if (length == 0) return {ids_.at("[UNK]")};
    ids.push_back(ids_.at(mark + word.substr(start, length)));
    start += length;
  }
  return ids;
}

}  // namespace search
