#include "ortkit/backend.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "backends/provider.hpp"
#include "base/text.hpp"
#include "ortkit/error.hpp"
#include "platform/system.hpp"

namespace ortkit {
namespace {

std::vector<Backend> usual_backends() {
  if (platform::host_os == platform::Os::macos) return {CoreMl{}, Cpu{}};
  if (platform::host_os == platform::Os::windows) return {TensorRt{}, Cuda{}, DirectMl{}, Cpu{}};
  return {TensorRt{}, Cuda{}, Cpu{}};
}

Backend backend_named(std::string_view name) {
  std::vector<std::string> known;
  for (const Backend& backend : std::vector<Backend>{Cpu{}, Cuda{}, TensorRt{}, WebGpu{}, CoreMl{},
                                                     DirectMl{}, OpenVino{}, Custom{}}) {
    if (backend.name() == text::lower(name)) return backend;
    known.emplace_back(backend.name());
  }
  known.emplace_back("auto");
  const std::string lowered = text::lower(name);
  const std::string_view meant = lowered == "gpu"   ? "cuda"
                                 : lowered == "trt" ? "tensorrt"
                                 : lowered == "dml" ? "directml"
                                                    : name;
  throw Error({.code = Code::option_invalid,
               .subject = std::string(name),
               .summary = fmt::format("there is no backend '{}'", name),
               .fix = text::suggest(meant, known)});
}

}  // namespace

std::vector<Backend> Backend::parse(std::string_view names) {
  std::vector<Backend> backends;
  for (const std::string_view piece : text::split(names, ',')) {
    if (text::lower(text::trim(piece)) != "auto") {
      backends.push_back(backend_named(text::trim(piece)));
      continue;
    }
    for (const Backend& usual : usual_backends()) {
      if (std::ranges::count(backends, usual.name(), &Backend::name) == 0) backends.push_back(usual);
    }
  }
  return backends;
}

std::string_view Backend::name() const { return provider_->name(); }
void Backend::set(std::string_view key, std::string_view value) { provider_ = provider_->with(key, value); }
std::map<std::string, std::string> Backend::options() const { return provider_->options(); }

}  // namespace ortkit
