#include "runtime/plugins.hpp"

#include <fmt/format.h>

#include <mutex>
#include <set>

#include "base/text.hpp"
#include "ortkit/error.hpp"
#include "platform/filesystem.hpp"
#include "runtime/discovery.hpp"

namespace ortkit::runtime {
namespace {

// Registering changes the list of devices, which ONNX Runtime hands out without a copy.
std::mutex plugin_mutex;

RawOptions pairs_of(const Runtime& ort, const OrtKeyValuePairs* pairs) {
  const char* const* keys = nullptr;
  const char* const* values = nullptr;
  std::size_t count = 0;
  if (pairs != nullptr) ort->GetKeyValuePairs(pairs, &keys, &values, &count);
  RawOptions result;
  for (std::size_t i = 0; i < count; ++i) result[keys[i]] = values[i];
  return result;
}

}  // namespace

std::filesystem::path find_plugin(std::string_view file, std::span<const std::filesystem::path> search) {
  std::vector<fs::path> folders(search.begin(), search.end());
  for (const Place& place : runtime_places({})) {
    if (place.is_shipped()) folders.push_back(place.folder);
  }
  std::vector<fs::path> sites = python_package_folders();
  sites.insert(sites.begin(), search.begin(), search.end());
  for (const fs::path& site : sites) {
    std::error_code error;
    for (fs::directory_iterator entry(site, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
      if (text::utf8(entry->path().filename()).starts_with("onnxruntime_ep_"))
        folders.push_back(entry->path());
    }
  }
  for (const fs::path& folder : folders) {
    std::error_code absent;
    fs::path found = fs::canonical(folder / text::path(file), absent);
    if (!absent) return found;
  }
  return {};
}

void register_plugin(const Runtime& ort, const std::filesystem::path& library, std::string_view name) {
  if (!ort.has_api(plugin_api)) {
    throw Error({.code = Code::runtime_too_old,
                 .subject = text::utf8(ort.path().filename()),
                 .summary = fmt::format("the plugin {} needs ONNX Runtime 1.{} or later, but this is {}",
                                        text::utf8(library.filename()), plugin_api, ort.version()),
                 .fix = {"pip install --upgrade onnxruntime"}});
  }
  static std::set<std::pair<const Runtime*, std::string>> registered;
  const std::pair key(&ort, std::string(name));
  const std::scoped_lock lock(plugin_mutex);
  if (registered.contains(key)) return;
  ort.check(ort->RegisterExecutionProviderLibrary(ort.env(), key.second.c_str(),
                                                  platform::system_path(library).c_str()));
  registered.insert(key);
}

std::vector<ProviderDevice> provider_devices(const Runtime& ort) {
  if (!ort.has_api(plugin_api)) return {};
  const std::scoped_lock lock(plugin_mutex);
  const OrtEpDevice* const* handles = nullptr;
  const auto count = ort.get<std::size_t>(ort->GetEpDevices, ort.env(), &handles);
  std::vector<ProviderDevice> devices;
  for (const OrtEpDevice* handle : std::span(handles, count)) {
    const OrtHardwareDevice* hardware = ort->EpDevice_Device(handle);
    const OrtHardwareDeviceType type = ort->HardwareDevice_Type(hardware);
    devices.push_back({.handle = handle,
                       .provider = ort->EpDevice_EpName(handle),
                       .type = type == OrtHardwareDeviceType_CPU   ? "cpu"
                               : type == OrtHardwareDeviceType_GPU ? "gpu"
                                                                   : "npu",
                       .vendor = ort->HardwareDevice_Vendor(hardware),
                       .metadata = pairs_of(ort, ort->EpDevice_EpMetadata(handle))});
  }
  return devices;
}

}  // namespace ortkit::runtime
