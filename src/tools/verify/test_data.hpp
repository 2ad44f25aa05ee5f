#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "ortkit/value.hpp"
#include "tools/values/read.hpp"

/// ONNX's layout for test data: CASE/model.onnx beside CASE/test_data_set_K/{input,output}_N.pb, where N
/// counts the model's inputs or outputs.
namespace ortkit::tools {

struct DataSet {
  Values inputs{};
  Values outputs{};  ///< Those that have a file. Never empty.
};

/// `folder` if it is a data set, or else the data sets in it. Throws `file-invalid` if there are none.
std::vector<std::filesystem::path> find_data_sets(const std::filesystem::path& folder);

/// Throws `file-invalid`, or `input-mismatch` if the files are not this model's.
DataSet read_data_set(const std::filesystem::path& folder, std::span<const ValueSpec> inputs,
                      std::span<const ValueSpec> outputs, const Notes& note = {});

}  // namespace ortkit::tools
