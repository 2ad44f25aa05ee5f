#pragma once

#include <cstddef>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "graph/rewrite/editor.hpp"

namespace ortkit::graph::rewrite {

/// Where a value's channels lie.
struct Layout {
  std::size_t channels = 1;
  std::size_t trailing = 0;           ///< How many axes come after theirs.
  std::optional<std::size_t> rank{};  ///< At least 1 if unknown.
};

/// A run of nodes that together compute `result = source * scale + shift`, channel by channel, without
/// changing the shape: Add, Sub, Mul and Div with a constant, and BatchNormalization.
struct Affine {
  std::string source{};
  std::string result{};
  std::vector<double> scale{};
  std::vector<double> shift{};
  std::size_t length = 0;

  bool scales() const;
  bool shifts() const;
};

/// The longest run that starts or ends at `value`, and whose inner values have no other use. It may be empty.
Affine affine_after(const Editor& editor, const std::string& value, const Layout& layout,
                    std::size_t longest = std::numeric_limits<std::size_t>::max());
Affine affine_before(const Editor& editor, const std::string& value, const Layout& layout);

/// Whether what follows `value` may be the last step of a GELU or a normalisation. ONNX Runtime fuses those,
/// but only if they are whole.
bool ends_fusion(const Editor& editor, const std::string& value);

/// Rounds to float32, and subnormal numbers to zero: they are very slow. Nothing if an element does not fit.
std::optional<Tensor> round_to_tensor(const Shape& shape, const std::vector<double>& elements);

}  // namespace ortkit::graph::rewrite
