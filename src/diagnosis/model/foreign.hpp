#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ortkit::diagnosis {

/// Something that people take for an ONNX model, and the way from it to one.
struct Foreign {
  std::string what;  ///< Such as "a Git LFS pointer".
  std::vector<std::string> fix;
  std::vector<std::string> evidence{};
};

/// By its content where that tells, and otherwise by its name. Only for bytes that are known not to be a
/// model.
std::optional<Foreign> identify_file(std::string_view content, const std::filesystem::path& path);

/// By the names of the files in it.
std::optional<Foreign> identify_folder(const std::filesystem::path& folder,
                                       std::span<const std::string> names);

}  // namespace ortkit::diagnosis
