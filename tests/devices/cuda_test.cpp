#include <thread>

#include "devices/standin.hpp"
#include "ortkit/pool.hpp"

namespace ortkit::test {
namespace {

using CudaMemory = WithStandIns;
using ProviderOptions = WithStandIns;
using Keys = std::map<std::string, std::string>;

TEST_F(CudaMemory, StartReturnsBeforeTheResultIsThere) {
  Binding frame = open("relu").bind();
  frame.run();
  frame.set_input("x", ramp({16}));
  const int waits = ledger->waits;
  frame.start();
  EXPECT_EQ(ledger->waits, waits);
  frame.wait();
  EXPECT_EQ(ledger->waits, waits + 1);
  EXPECT_EQ(elements(frame.output<float>("y")), elements(ramp({16})));
}

TEST_F(CudaMemory, AFailureAtTheWaitLeavesTheState) {
  Binding frame = open("accumulate").bind();
  frame.carry("next", "total");
  frame.set_input("x", ramp({4}));
  frame.run();
  frame.start();
  ledger->next_wait_fails = true;
  EXPECT_THROW(frame.wait(), Error);
  EXPECT_FINDING(frame.output<float>("y"), Code::input_mismatch, "no run has succeeded");
  EXPECT_EQ(elements(frame.save_state()["total"]), elements(ramp({4})));
}

TEST_F(CudaMemory, TwoSessionsOnTheCallersStreamChainWithOneWait) {
  int stream = 0;
  Binding first = open("relu_any", {Cuda{.graph_replay = false, .stream = &stream}}).bind({{"x", {1, 2}}});
  EXPECT_EQ(ledger->options["CUDA"]["user_compute_stream"],
            std::to_string(reinterpret_cast<std::uintptr_t>(&stream)));
  Binding second = open("negate_any", {Cuda{.graph_replay = false, .stream = &stream}}).bind();
  first.keep_on_device("y");
  first.run();
  second.borrow_input("x", first.device_output("y"));
  second.run();

  first.set_input("x", ramp({1, 2}, 5));
  const int waits = ledger->waits;
  first.start();
  second.start();
  EXPECT_EQ(elements(second.output<float>("y")), (std::vector<float>{-5, -6}));
  EXPECT_EQ(ledger->waits, waits + 1);
}

TEST_F(CudaMemory, RunsTakeTurnsOnTheStreamEvenWithoutGraphs) {
  const Session session = open("relu", {Cuda{.graph_replay = false}});
  const auto work = [&] {
    for (int run = 0; run < 50; ++run) EXPECT_NO_THROW(session.run({{"x", ramp({16})}}));
  };
  const std::jthread other(work);
  work();
}

TEST_F(CudaMemory, APoolTakesATensorThatIsOnTheDevice) {
  const Session session = open("relu_any");
  Binding holder = session.bind();
  holder.set_input("x", ramp({2, 3}));
  for (const PoolOptions& options : {PoolOptions{}, PoolOptions{.batching = Batching{}}}) {
    const Values outputs = Pool(session, options).submit({{"x", holder.device_input("x")}}).get();
    EXPECT_EQ(elements(outputs["y"]), elements(ramp({2, 3})));
  }
}

TEST_F(CudaMemory, APointerThatIsNotOnTheDeviceIsRefused) {
  const Session session = open("relu");
  Binding frame = session.bind();
  float on_host[16] = {};
  const Value liar = Value::view_device(DType::float32, {16}, on_host, {Device::Kind::cuda, 0});
  EXPECT_FINDING(frame.borrow_input("x", liar), Code::input_mismatch, "'x'", "the driver knows no 64 bytes");
  EXPECT_FINDING(session.run({{"x", liar}}), Code::input_mismatch, "the driver knows no 64 bytes");
  const Value other =
      Value::view_device(DType::float32, {16}, frame.device_input("x").address(), {Device::Kind::cuda, 1});
  EXPECT_FINDING(frame.borrow_input("x", other), Code::input_mismatch, "cuda:1", "cuda:0");
}

TEST_F(CudaMemory, AFullDeviceSaysWhatWasAskedAndFreeAndTheBindingGoesOn) {
  ledger->device_bytes = std::size_t{1} << 20;
  Binding frame = open("relu_any").bind();
  EXPECT_FINDING(frame.reshape("x", {1024, 1024}), Code::out_of_memory, "the device ran out",
                 "4.0 MiB were asked", "1.0 MiB were free");
  frame.set_input("x", ramp({1, 3}));
  frame.run();
  EXPECT_EQ(elements(frame.output<float>("y")), (std::vector<float>{0, 1, 2}));
}

// The keys and values below are those of ONNX Runtime's own parsers.
TEST_F(ProviderOptions, Cuda) {
  open("relu", {Cuda{.device = 1,
                     .tf32 = false,
                     .conv_search = Cuda::ConvSearch::fixed,
                     .channels_last = true,
                     .memory_limit = 1024,
                     .raw = {{"sdpa_kernel", "1"}}}});
  Keys given = ledger->options["CUDA"];
  EXPECT_EQ(given.erase("user_compute_stream"), 1U);
  EXPECT_EQ(given, (Keys{{"device_id", "1"},
                         {"use_tf32", "0"},
                         {"cudnn_conv_algo_search", "DEFAULT"},
                         {"prefer_nhwc", "1"},
                         {"gpu_mem_limit", "1024"},
                         {"arena_extend_strategy", "kSameAsRequested"},
                         {"enable_cuda_graph", "1"},
                         {"sdpa_kernel", "1"}}));
}

TEST_F(ProviderOptions, TensorRtAndCudaShareAStream) {
  EXPECT_EQ(open("relu", {TensorRt{.fp16 = true, .optimization_level = 5}, Cuda{}}).backend(), "tensorrt");
  EXPECT_THAT(
      ledger->options["Tensorrt"],
      testing::IsSupersetOf(Keys{{"device_id", "0"},
                                 {"trt_fp16_enable", "1"},
                                 {"trt_builder_optimization_level", "5"},
                                 {"trt_max_workspace_size", "4294967296"},
                                 {"trt_auxiliary_streams", "-1"},
                                 {"trt_sparsity_enable", "1"},
                                 {"trt_cuda_graph_enable", "0"},
                                 {"user_compute_stream", ledger->options["CUDA"]["user_compute_stream"]}}));
  EXPECT_FINDING(open("relu", {TensorRt{}, Cuda{.device = 1}}), Code::option_invalid, "devices 0 and 1");
  EXPECT_FINDING(open("relu", {TensorRt{.tf32 = false}}), Code::option_invalid, "NVIDIA_TF32_OVERRIDE=0");
}

TEST_F(ProviderOptions, CoreMlGetsACacheFolderForEachModel) {
  const CoreMl coreml{.units = CoreMl::Units::cpu_and_neural_engine, .cache = "kept"};
  EXPECT_EQ(open("relu", {coreml}).backend(), "coreml");
  Keys given = ledger->options["CoreML"];
  const std::string folder = given.extract("ModelCacheDirectory").mapped();
  EXPECT_EQ(given, (Keys{{"ModelFormat", "MLProgram"},
                         {"MLComputeUnits", "CPUAndNeuralEngine"},
                         {"RequireStaticInputShapes", "0"}}));
  EXPECT_TRUE(folder.starts_with("kept/"));
  open("relu_any", {coreml});
  EXPECT_NE(ledger->options["CoreML"]["ModelCacheDirectory"], folder);
}

TEST_F(ProviderOptions, DirectMlAndCustom) {
  EXPECT_EQ(open("relu", {DirectMl{.device = 2}}).backend(), "directml");
  EXPECT_EQ(ledger->options["Dml"], (Keys{{"device", "2"}}));
  EXPECT_EQ(
      open("relu", {Custom{.provider = "QNNExecutionProvider", .raw = {{"backend_type", "htp"}}}}).backend(),
      "custom");
  EXPECT_EQ(ledger->options["QNN"], (Keys{{"backend_type", "htp"}}));
  EXPECT_FINDING(open("relu", {Custom{.provider = "CUDA"}}), Code::option_invalid, "backend of its own");
}

}  // namespace
}  // namespace ortkit::test
