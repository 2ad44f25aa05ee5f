#include <mutex>

#include "backends/provider.hpp"
#include "ortkit/error.hpp"

namespace ortkit {
namespace backends {
namespace {

class CpuProvider final : public ProviderWith<CpuProvider, Cpu> {
 public:
  using ProviderWith::ProviderWith;

  static Fields fields(Cpu& cpu) {
    return {"cpu",
            {flag_field("arena", cpu.arena), bytes_field("memory_limit", cpu.memory_limit, 0),
             flag_field("share_weights", cpu.share_weights), flag_field("kernels", cpu.kernels)}};
  }

  std::string ort_name() const override { return "CPUExecutionProvider"; }
  bool shipped_with(const std::filesystem::path&, std::span<const std::filesystem::path>) const override {
    return true;
  }

  // ONNX Runtime appends the CPU itself, listed or not. What lands there is checked after the load.
  void attach(Attachment& to) const override {
    if (!options_.arena) to.ort.check(to.ort->DisableCpuMemArena(to.options));
    if (options_.memory_limit > 0) limit_memory(to);
    to.share_weights = options_.share_weights;
  }

 private:
  // Only an environment's arena can have a limit. A session keeps the arena that is registered while it is
  // created, so each limited session has one registered for just that time.
  void limit_memory(Attachment& to) const {
    const runtime::Runtime& ort = to.ort;
    if (!options_.arena) {
      throw Error({.code = Code::option_invalid,
                   .subject = "cpu.memory_limit",
                   .summary = "cpu.memory_limit limits the arena, but cpu.arena is off"});
    }
    static std::mutex mutex;
    auto lock = std::make_shared<std::scoped_lock<std::mutex>>(mutex);
    const char* keys[] = {"max_mem", "arena_extend_strategy"};
    const std::size_t values[] = {options_.memory_limit, 1};  // grow by what is asked for, not by doubling
    const auto arena = ort.make(ort->ReleaseArenaCfg, ort->CreateArenaCfgV2, keys, values, std::size(keys));
    auto memory =
        ort.make(ort->ReleaseMemoryInfo, ort->CreateCpuMemoryInfo, OrtArenaAllocator, OrtMemTypeDefault);
    ort.check(ort->CreateAndRegisterAllocator(ort.env(), memory.get(), arena.get()));
    to.until_created.emplace_back(memory.release(), [&ort, lock](OrtMemoryInfo* registered) {
      ort->ReleaseStatus(ort->UnregisterAllocator(ort.env(), registered));
      ort->ReleaseMemoryInfo(registered);
    });
    ort.check(ort->AddSessionConfigEntry(to.options, "session.use_env_allocators", "1"));
  }
};

}  // namespace
}  // namespace backends

Backend::Backend(const Cpu& options) : provider_(std::make_shared<const backends::CpuProvider>(options)) {}

}  // namespace ortkit
