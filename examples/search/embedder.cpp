#include "embedder.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace search {
namespace {

constexpr std::int64_t most_tokens = 256;

}  // namespace

Embedder::Embedder(const std::filesystem::path& folder, const ortkit::SessionOptions& options)
    : session_(folder / "model.onnx", options), frame_(session_.bind()), tokenizer_(folder / "vocab.txt") {
  // With room for the longest text, no later shape allocates a buffer.
  for (const ortkit::ValueSpec& input : session_.inputs()) frame_.reserve(input.name, {1, most_tokens});
}

std::vector<float> Embedder::embed(std::string_view text) {
  const std::vector<std::int64_t> ids = tokenizer_.encode(text, most_tokens);
  for (const ortkit::ValueSpec& input : session_.inputs()) frame_.reshape(input.name, {1, std::ssize(ids)});
  std::ranges::copy(ids, frame_.input<std::int64_t>("input_ids").begin());
  std::ranges::fill(frame_.input<std::int64_t>("attention_mask"), 1);  // token_type_ids keeps its zeros
  frame_.run();

  // The model gives a vector for each token. The text's is the direction of their sum.
  const std::span<const float> tokens = frame_.output<float>(0);
  std::vector<float> sum(static_cast<std::size_t>(frame_.output_shape(0).at(2)));
  for (std::size_t i = 0; i < tokens.size(); ++i) sum[i % sum.size()] += tokens[i];
  const float length = std::sqrt(std::inner_product(sum.begin(), sum.end(), sum.begin(), 0.0F));
  for (float& element : sum) element /= length;
  return sum;
}

}  // namespace search
