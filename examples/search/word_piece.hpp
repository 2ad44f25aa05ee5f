#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace search {

/// BERT's uncased tokenizer, for UTF-8 text. It folds the case and accents of ASCII and Latin-1 only.
class WordPiece {
 public:
  /// Reads a vocab.txt: one piece a line, numbered from 0.
  explicit WordPiece(const std::filesystem::path& vocabulary);

  /// The ids of [CLS], the text's pieces and [SEP]: at most `most` in all.
  std::vector<std::int64_t> encode(std::string_view text, std::size_t most) const;

 private:
  std::vector<std::int64_t> pieces_of(const std::string& word) const;

  std::unordered_map<std::string, std::int64_t> ids_;
};

}  // namespace search
