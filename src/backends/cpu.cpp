#include "backends/provider.hpp"

namespace ortkit {
namespace backends {
namespace {

class CpuProvider final : public ProviderWith<CpuProvider, Cpu> {
 public:
  using ProviderWith::ProviderWith;

  static Fields fields(Cpu& cpu) { return {"cpu", {flag_field("arena", cpu.arena)}}; }

  std::string ort_name() const override { return "CPUExecutionProvider"; }
  bool shipped_with(const std::filesystem::path&, std::span<const std::filesystem::path>) const override {
    return true;
  }

  // ONNX Runtime appends the CPU itself, listed or not. What lands there is checked after the load.
  void attach(Attachment& to) const override {
    if (!options_.arena) to.ort.check(to.ort->DisableCpuMemArena(to.options));
  }
};

}  // namespace
}  // namespace backends

Backend::Backend(const Cpu& options) : provider_(std::make_shared<const backends::CpuProvider>(options)) {}

}  // namespace ortkit
