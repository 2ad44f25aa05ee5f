#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "loader/binary.hpp"

/// What the files of ONNX Runtime and NVIDIA tell beyond their import tables.
namespace ortkit::diagnosis::machine {

/// "cuda" gives "libonnxruntime_providers_cuda.so" or "onnxruntime_providers_cuda.dll".
std::string provider_file(std::string_view name, loader::Format format);
/// "libcuda.so.1" or "nvcuda.dll".
std::string driver_file(loader::Format format);

/// The libraries that a binary's own code opens: the driver, cuDNN and its parts, NVRTC, zlibwapi.
std::vector<loader::Need> late_needs(const loader::Binary& binary);

/// The CUDA release whose libraries a binary links.
std::optional<int> linked_cuda(const loader::Binary& binary);
/// The CUDA release that cuDNN or TensorRT was built for, which its name does not tell.
std::optional<int> built_for_cuda(const std::filesystem::path& library);

/// The ONNX Runtime release of a core library, or of a provider library.
std::optional<loader::Version> runtime_release(const loader::Binary& core);
std::optional<loader::Version> provider_release(const loader::Binary& provider);

}  // namespace ortkit::diagnosis::machine
