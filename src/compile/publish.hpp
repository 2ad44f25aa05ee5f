#pragma once

#include <filesystem>

#include "ortkit/compile.hpp"

namespace ortkit::compile {

/// All of `compile_model`: builds in a scratch folder, and then publishes.
CompileReport compile_to(const std::filesystem::path& model, const std::filesystem::path& output,
                         const CompileOptions& options);

}  // namespace ortkit::compile
