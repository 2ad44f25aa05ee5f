#include "base/text.hpp"
#include "platform/library.hpp"
#include "runtime/discovery.hpp"
#include "support/runtimes.hpp"

namespace ortkit::test {
namespace {

namespace fs = std::filesystem;

class RuntimeChoice : public testing::Test {
 protected:
  static fs::path library(const std::string& name) {
    return fs::canonical(runtime::runtime_in(in_deps("runtimes/" + name)));
  }
  static fs::path chosen(const SessionOptions& options = {}) {
    return Session(model("relu"), options).runtime().path;
  }

  Scratch scratch_;
  ScopedEnv named_{"ORT_DYLIB_PATH", std::nullopt};
  ScopedEnv virtual_env_{"VIRTUAL_ENV", std::nullopt};
  ScopedEnv conda_{"CONDA_PREFIX", std::nullopt};
};

TEST_F(RuntimeChoice, IsTheBundledOneByDefault) {
  fs::create_directories(scratch_ / "lib");
  fs::create_symlink(library("oldest"), scratch_ / "lib/libonnxruntime.so");
  const ScopedEnv conda("CONDA_PREFIX", text::utf8(scratch_.path()));
  EXPECT_EQ(chosen().parent_path(), fs::canonical(in_build("lib/ortkit")));
}

TEST_F(RuntimeChoice, GoesByTheOptionThenTheVariableThenTheSearchFolders) {
  const SessionOptions searching{.search = {in_deps("runtimes/oldest")}};
  EXPECT_EQ(chosen(searching), library("oldest"));
  const ScopedEnv named("ORT_DYLIB_PATH", text::utf8(library("default")));
  EXPECT_EQ(chosen(searching), library("default"));
  EXPECT_EQ(chosen({.runtime = library("oldest")}), library("oldest"));
}

TEST_F(RuntimeChoice, IsFinalOnceNamed) {
  EXPECT_FINDING(chosen({.runtime = scratch_ / "absent.so"}), Code::runtime_not_found);
  EXPECT_FINDING(chosen({.runtime = scratch_.path()}), Code::runtime_not_found);
  EXPECT_FINDING(chosen({.runtime = scratch_.write("text.so", std::string(100, 'x'))}),
                 Code::library_invalid);
  EXPECT_FINDING(chosen({.runtime = in_deps("runtimes/default/libonnxruntime_providers_shared.so")}),
                 Code::runtime_not_found);
  const ScopedEnv named("ORT_DYLIB_PATH", text::utf8(scratch_ / "absent.so"));
  EXPECT_FINDING(chosen({.backends = {Cuda{}, Cpu{}}}), Code::runtime_not_found, "ORT_DYLIB_PATH");
}

TEST_F(RuntimeChoice, RefusesOneThatIsTooOldWithoutLettingItPrint) {
  testing::internal::CaptureStderr();
  EXPECT_FINDING(chosen({.runtime = library("too-old")}), Code::runtime_too_old, "1.16.3");
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_EQ(chosen({.search = {in_deps("runtimes/too-old")}}), chosen());
}

TEST_F(RuntimeChoice, OpensTheRealFileBecauseProvidersAreSoughtBesideIt) {
  fs::create_symlink(library("oldest"), scratch_ / "link.so");
  EXPECT_EQ(chosen({.runtime = scratch_ / "link.so"}), library("oldest"));
  EXPECT_THAT(platform::loaded_libraries(), testing::Not(testing::Contains(scratch_ / "link.so")));
}

TEST_F(RuntimeChoice, NeverLooksInTheWorkingDirectory) {
  const ScopedEnv loader_path("LD_LIBRARY_PATH", ".::lib");
  const ScopedEnv conda("CONDA_PREFIX", ".");
  const ScopedEnv path("PATH", ".:");
  for (const runtime::Place& place : runtime::runtime_places({}))
    EXPECT_TRUE(place.folder.is_absolute()) << place.folder;
}

TEST_F(RuntimeChoice, KeepsVersionsApartInOneProcess) {
  const Session newest(model("relu"), {.runtime = library("default")});
  const Session oldest(model("relu"), {.runtime = library("oldest")});
  EXPECT_NE(newest.runtime().version, oldest.runtime().version);
  const Value y = oldest.run({{"x", newest.run({{"x", ramp({16}, -1)}})[0]}})[0];
  EXPECT_THAT(elements(y.data<float>().first(3)), testing::ElementsAre(0, 0, 1));
}

TEST_F(RuntimeChoice, TakesTheOneThatShipsTheBackendEvenAfterACpuSession) {
  const fs::path package = scratch_ / "lib/python3.12/site-packages/onnxruntime/capi";
  fs::create_directories(package);
  fs::create_symlink(library("webgpu"), package / "libonnxruntime.so.1.31.1");
  const ScopedEnv active("VIRTUAL_ENV", text::utf8(scratch_.path()));
  EXPECT_EQ(chosen().parent_path(), fs::canonical(in_build("lib/ortkit")));
  EXPECT_EQ(chosen({.backends = {WebGpu{}}}), library("webgpu"));
}

}  // namespace
}  // namespace ortkit::test
