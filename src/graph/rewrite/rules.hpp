#pragma once

#include "graph/rewrite/editor.hpp"

/// Each rule looks for its pattern at one node, and returns whether it changed the graph. It must not match
/// what it has just made.
namespace ortkit::graph::rewrite {

bool fuse_hard_sigmoid(Editor& editor, Node& node);
bool fuse_hard_swish(Editor& editor, Node& node);
bool fold_affine_after(Editor& editor, Node& node);
bool fold_affine_before(Editor& editor, Node& node);
bool merge_pointwise(Editor& editor, Node& node);
bool factor_gate(Editor& editor, Node& node);
bool join_affine(Editor& editor, Node& node);
bool split_convolution(Editor& editor, Node& node);
bool convolve_before_upsampling(Editor& editor, Node& node);
bool fuse_transposed_head(Editor& editor, Node& node);
bool expand_channel_softmax(Editor& editor, Node& node);
bool lift_convolution(Editor& editor, Node& node);

}  // namespace ortkit::graph::rewrite
