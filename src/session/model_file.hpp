#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graph/model.hpp"
#include "ortkit/info.hpp"

namespace ortkit::session {

/// A model that has been read and checked, before ONNX Runtime sees it.
struct ModelFile {
  /// Both throw `Error`. Bytes that have no `owner` must outlive the result.
  static ModelFile read(const std::filesystem::path& path);
  static ModelFile from_bytes(std::span<const std::byte> bytes, std::shared_ptr<const void> owner = {},
                              const std::filesystem::path& folder = {});

  /// For messages.
  std::string name() const;
  Metadata metadata() const;

  std::filesystem::path path{};    ///< Empty for a model from memory.
  std::filesystem::path folder{};  ///< Of its external weights.
  std::span<const std::byte> bytes{};
  std::shared_ptr<const void> owner{};
  graph::Model onnx{};
  std::vector<std::filesystem::path> weight_files{};
};

}  // namespace ortkit::session
