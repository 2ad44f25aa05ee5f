#include "ortkit/compile.hpp"
#include "devices/standin.hpp"

namespace ortkit {
namespace {

class Compiling : public test::WithStandIns {
 protected:
  const TensorRt tensorrt{.profile = {{{"x", {{1, 2}, {2, 4}, {4, 8}}}}}};
};

TEST_F(Compiling, TensorRtIsGivenItsProfileAndRunsAreKeptInsideIt) {
  const Session session = open("relu_any", {tensorrt});
  EXPECT_EQ(ledger->options["Tensorrt"]["trt_profile_min_shapes"], "x:1x2");
  EXPECT_EQ(ledger->options["Tensorrt"]["trt_profile_opt_shapes"], "x:2x4");
  EXPECT_EQ(ledger->options["Tensorrt"]["trt_profile_max_shapes"], "x:4x8");
  EXPECT_FINDING(session.run({{"x", Value::zeros(DType::float32, {5, 8})}}), Code::shape_profile, "[5, 8]",
                 "--shape x=5x8");

  Binding binding = session.bind({{"x", {4, 8}}});
  binding.run();
  binding.reshape("x", {4, 1});
  EXPECT_FINDING(binding.run(), Code::shape_profile, "[4, 1]");
}

TEST_F(Compiling, WithoutAProfileTensorRtIsPassedOver) {
  const Session session = open("relu_any", {TensorRt{}, Cuda{}});
  EXPECT_EQ(session.backend(), "cuda");
  EXPECT_EQ(session.fallbacks().at(0).findings.at(0).code, Code::shape_profile);
}

// The stand-in builds no engine, so this shows only where one would go, and that its absence is noticed.
TEST_F(Compiling, EnginesAreBuiltInAFolderOfTheirOwn) {
  const test::Scratch scratch;
  const SessionOptions options{.backends = {tensorrt},
                               .threads = 1,
                               .runtime = test::in_build("fixtures/standin"),
                               .preload = false,
                               .cache = scratch / "cache"};
  EXPECT_FINDING(compile_model(test::model("relu_any"), scratch / "out.onnx", {.session = options}),
                 Code::model_rejected, "0 engines");
  EXPECT_THAT(ledger->options["Tensorrt"]["trt_engine_cache_path"], testing::HasSubstr(".ortkit-work"));
  EXPECT_EQ(Session(test::model("relu_any"), options).origin(), Origin::source);
}

TEST_F(Compiling, CudaCompilesToOptimisedOnnx) {
  const test::Scratch scratch;
  SessionOptions options{
      .backends = {Cuda{}}, .threads = 1, .runtime = test::in_build("fixtures/standin"), .preload = false};
  EXPECT_TRUE(compile_model(test::model("compile_affine"), scratch / "out.onnx", {.session = options})
                  .compilation.verified);
  EXPECT_EQ(Session(scratch / "out.onnx", options).backend(), "cuda");
  options.backends = {Cuda{.channels_last = true}};
  EXPECT_FINDING(Session(scratch / "out.onnx", options), Code::compiled_model_stale,
                 "cuda.channels_last false");
}

}  // namespace
}  // namespace ortkit
