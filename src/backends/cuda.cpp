#include <cstdint>

#include "backends/attach.hpp"
#include "runtime/discovery.hpp"

namespace ortkit {
namespace backends {
namespace {

class CudaProvider final : public ProviderWith<CudaProvider, Cuda> {
 public:
  using ProviderWith::ProviderWith;

  static Fields fields(Cuda& cuda) {
    return {
        "cuda",
        {number_field("device", cuda.device, 0), flag_field("tf32", cuda.tf32),
         flag_field("graph_replay", cuda.graph_replay),
         choice_field("conv_search", cuda.conv_search, {"exhaustive", "heuristic", "fixed"}),
         flag_field("channels_last", cuda.channels_last), bytes_field("memory_limit", cuda.memory_limit, 0)},
        &cuda.raw};
  }

  std::string ort_name() const override { return "CUDAExecutionProvider"; }
  Turn::Need turn() const override { return Turn::Need::shared; }
  ReplayMode replay() const override {
    return options_.graph_replay ? ReplayMode::by_id : ReplayMode::turned_off;
  }

  bool shipped_with(const std::filesystem::path& runtime,
                    std::span<const std::filesystem::path>) const override {
    return ships_bridged(runtime, "cuda");
  }

  void attach(Attachment& to) const override {
    const std::filesystem::path plugin =
        is_built_in(to.ort, ort_name()) ? std::filesystem::path() : find_plugin(to);
    if (plugin.empty()) {
      attach_built_in(to);
    } else {
      attach_plugin(to, plugin);
    }
  }

 private:
  // The plugin has the same file name as the bridged provider, and may be bundled with a runtime that lacks
  // that.
  static std::filesystem::path find_plugin(const Attachment& to) {
    std::vector<std::filesystem::path> folders(to.search.begin(), to.search.end());
    folders.push_back(to.ort.path().parent_path());
    std::filesystem::path plugin = runtime::find_plugin(runtime::provider_file("cuda"), folders);
    return !plugin.empty() && !file_mentions(plugin, "Provider_GetHost") ? plugin : std::filesystem::path();
  }

  // Keys that older runtimes would refuse are given only when they differ from the default.
  RawOptions ort_options(bool replay) const {
    const char* searches[] = {"EXHAUSTIVE", "HEURISTIC", "DEFAULT"};
    RawOptions typed{{"device_id", std::to_string(options_.device)},
                     {"cudnn_conv_algo_search", searches[static_cast<int>(options_.conv_search)]},
                     {"enable_cuda_graph", replay ? "1" : "0"}};
    if (options_.memory_limit > 0) {
      typed["gpu_mem_limit"] = std::to_string(options_.memory_limit);
      typed["arena_extend_strategy"] = "kSameAsRequested";  // doubling would strand much of the limit
    }
    if (!options_.tf32) typed["use_tf32"] = "0";
    if (options_.channels_last) typed["prefer_nhwc"] = "1";
    return with_raw(std::move(typed), options_.raw);
  }

  void attach_built_in(Attachment& to) const {
    runtime::Runtime& ort = to.ort;
    const auto cuda = ort.make(ort->ReleaseCUDAProviderOptions, ort->CreateCUDAProviderOptions);
    claim_bridge_for(ort, "cuda");
    const RawOptions options = ort_options(to.replay);
    const runtime::KeyValues pairs(options);
    ort.check(ort->UpdateCUDAProviderOptions(cuda.get(), pairs.keys.data(), pairs.values.data(),
                                             pairs.keys.size()));
    if (void* stream = cuda_stream(to, options_.device, options_.stream)) {
      ort.check(ort->UpdateCUDAProviderOptionsWithValue(cuda.get(), "user_compute_stream", stream));
    }
    ort.check(ort->SessionOptionsAppendExecutionProvider_CUDA_V2(to.options, cuda.get()));
  }

  void attach_plugin(Attachment& to, const std::filesystem::path& plugin) const {
    const std::vector<runtime::ProviderDevice> devices = plugin_devices(to, plugin, ort_name());
    RawOptions options = ort_options(to.replay);
    if (void* stream = cuda_stream(to, options_.device, options_.stream)) {
      options["has_user_compute_stream"] = "1";
      options["user_compute_stream"] = std::to_string(reinterpret_cast<std::uintptr_t>(stream));
    }
    attach_device(to, name(), devices, options_.device, options);
  }
};

}  // namespace
}  // namespace backends

Backend::Backend(const Cuda& options) : provider_(std::make_shared<const backends::CudaProvider>(options)) {}

}  // namespace ortkit
