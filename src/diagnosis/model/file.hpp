#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

#include "ortkit/error.hpp"

/// What a file is, when it is not a model. ONNX Runtime says "Protobuf parsing failed" for them all.
namespace ortkit::diagnosis {

/// Adds what is really at and around `path` to the finding that it cannot be read.
Finding explain_unreadable(const std::filesystem::path& path, Finding finding);

/// Adds what `bytes` are to the finding that they do not parse. `path` is empty for a model in memory.
Finding explain_unparsed(std::span<const std::byte> bytes, const std::filesystem::path& path,
                         Finding finding);

}  // namespace ortkit::diagnosis
