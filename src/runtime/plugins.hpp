#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/runtime.hpp"

/// Providers that come as libraries of their own, apart from any runtime.
namespace ortkit::runtime {

inline constexpr int plugin_api = 23;

/// The plugin file of this name in a search folder, in a bundle, beside the default runtime, or in one of
/// pip's onnxruntime_ep_* packages. Empty if there is none.
std::filesystem::path find_plugin(std::string_view file, std::span<const std::filesystem::path> search);

/// Registers a plugin with a runtime, once. Some take `name` as their provider's name. Throws `Failure`, or
/// `runtime-too-old`.
void register_plugin(const Runtime& ort, const std::filesystem::path& library, std::string_view name);

/// One device as one provider offers it.
struct ProviderDevice {
  const OrtEpDevice* handle = nullptr;
  std::string provider;  ///< Such as "OpenVINOExecutionProvider".
  std::string type;      ///< "cpu", "gpu" or "npu".
  std::string vendor;
  RawOptions metadata;
};

/// What the runtime and its registered plugins offer. Empty before `plugin_api`.
std::vector<ProviderDevice> provider_devices(const Runtime& ort);

}  // namespace ortkit::runtime
