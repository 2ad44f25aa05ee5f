#pragma once

#include <filesystem>
#include <ortkit/ortkit.hpp>
#include <string_view>
#include <vector>

#include "word_piece.hpp"

namespace search {

/// Turns texts into vectors of length 1, whose dot product says how alike their meanings are.
class Embedder {
 public:
  /// `folder` holds all-MiniLM-L6-v2's model.onnx and vocab.txt.
  Embedder(const std::filesystem::path& folder, const ortkit::SessionOptions& options);

  std::vector<float> embed(std::string_view text);

  const ortkit::Session& session() const { return session_; }

 private:
  ortkit::Session session_;
  ortkit::Binding frame_;
  WordPiece tokenizer_;
};

}  // namespace search
