#include "ortkit/session.hpp"
#include "support/findings.hpp"
#include "support/paths.hpp"
#include "support/tensors.hpp"

namespace ortkit::test {
namespace {

TEST(Plugins, AnyProviderLoadsAsCustomWithDeviceBuffers) {
  const Custom webgpu{.provider = "WebGpu",
                      .library = in_deps("plugins/onnxruntime_ep_webgpu/libonnxruntime_providers_webgpu.so")};
  const Session session(model("negate_any"), {.backends = {webgpu}});
  EXPECT_EQ(session.backend(), "custom");
  Binding frame = session.bind();
  frame.set_input("x", ramp({1, 2}, 1));
  frame.run();
  EXPECT_EQ(elements(frame.output<float>("y")), (std::vector<float>{-1, -2}));
  EXPECT_EQ(frame.device_input("x").device().kind, Device::Kind::webgpu);
}

TEST(Plugins, OneThatPipInstalledIsFoundUnaided) {
  const Scratch environment;
  std::filesystem::create_directories(environment / "lib/python3.12/site-packages");
  std::filesystem::create_directory_symlink(
      in_deps("plugins/onnxruntime_ep_webgpu"),
      environment / "lib/python3.12/site-packages/onnxruntime_ep_webgpu");
  EXPECT_FINDING(Session(model("relu"), {.backends = {WebGpu{}}}), Code::backend_not_built);

  const ScopedEnv active("VIRTUAL_ENV", environment.path().string());
  EXPECT_EQ(Session(model("relu"), {.backends = {WebGpu{}}}).backend(), "webgpu");
  EXPECT_EQ(Session(model("relu"), {.backends = {Custom{.provider = "WebGpu"}}}).backend(), "custom");
  EXPECT_FINDING(Session(model("relu"), {.backends = {WebGpu{.device = 5}}}), Code::gpu_not_visible,
                 "device 5");
}

}  // namespace
}  // namespace ortkit::test
