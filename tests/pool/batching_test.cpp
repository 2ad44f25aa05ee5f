#include <cstdlib>

#include "pool/requests.hpp"
#include "tensor/compare.hpp"
#include "tensor/generate.hpp"

namespace ortkit::test {
namespace {

// Nothing runs until a batch is full or the pool shuts down, so a test decides what is joined.
PoolOptions patient(int max_rows) {
  return {.workers = 1, .batching = Batching{.max_rows = max_rows, .max_delay = 60s}};
}

std::vector<std::future<Values>> run_all(Pool& pool, const std::vector<Values>& requests) {
  std::vector<std::future<Values>> futures;
  futures.reserve(requests.size());
  for (const Values& request : requests) futures.push_back(pool.submit(request));
  pool.shutdown();
  return futures;
}

std::uint64_t runs_for(const std::vector<Lookup>& lookups, int max_rows,
                       const Session& session = pool_session("pool_lookup")) {
  Pool pool(session, patient(max_rows));
  std::vector<Values> requests(lookups.size());
  std::ranges::transform(lookups, requests.begin(), &Lookup::inputs);
  auto futures = run_all(pool, requests);
  for (std::size_t i = 0; i < lookups.size(); ++i) EXPECT_TRUE(lookups[i].answered_by(futures[i].get())) << i;
  return pool.stats().runs;
}

TEST(Batching, JoinsAlongEachTensorsAxis) {
  EXPECT_EQ(runs_for({{.id = 10}, {.id = 20, .rows = 3, .index = 2}, {.id = 30, .rows = 2}}, 8), 1);
}

TEST(Batching, JoinsOnlyMatchingShapesAndSharedValues) {
  EXPECT_EQ(runs_for({{.id = 1},
                      {.id = 2, .width = 5},
                      {.id = 3, .gain = 7},
                      {.id = 4},
                      {.id = 5, .width = 5},
                      {.id = 6, .gain = 7}},
                     8),
            3);
}

TEST(Batching, KeepsToItsSize) {
  EXPECT_EQ(runs_for(std::vector<Lookup>(9), 4), 3);
  EXPECT_EQ(runs_for({{.rows = 3}, {.id = 1, .rows = 3}, {.id = 2, .rows = 9}, {.rows = 0}}, 4), 4);
}

TEST(Batching, JoinsRowsWithoutElements) { EXPECT_EQ(runs_for({{.width = 0}, {.id = 1, .width = 0}}, 4), 1); }

TEST(Batching, RunsAFullBatchAtOnceAndAnyOtherAfterTheDelay) {
  Pool full(pool_session("pool_spin"), patient(2));
  full.submit(spin(1));
  EXPECT_EQ(full.submit(spin(2)).wait_for(30s), std::future_status::ready);

  Pool lonely(pool_session("pool_spin"), {.batching = Batching{.max_delay = 20ms}});
  lonely.submit(spin(1)).get();
  EXPECT_GE(lonely.stats().slowest, 20ms);
}

TEST(Batching, WaitsNeitherPastADeadlineNorWithAFullQueue) {
  PoolOptions options = patient(8);
  options.capacity = 2;
  Pool pool(pool_session("pool_spin"), options);
  EXPECT_NO_THROW(pool.submit(spin(1), {.deadline = after(2s)}).get());
  pool.submit(spin(1));
  EXPECT_EQ(pool.submit(spin(2)).wait_for(30s), std::future_status::ready);
}

TEST(Batching, FailsABadRequestAlone) {
  const Lookup good{.id = 5};
  const Values given = good.inputs();
  Values wrong_type{{"x", Value::zeros(DType::int32, {1, 4})}};
  for (const char* name : {"index", "state", "gain"}) wrong_type.add(name, given[name]);

  Pool pool(pool_session("pool_lookup"), patient(8));
  auto futures = run_all(pool, {given, Lookup{.index = 77}.inputs(), wrong_type, {}, given});
  EXPECT_TRUE(good.answered_by(futures[0].get()));
  EXPECT_THAT(error_of([&] { futures[1].get(); }).what(), testing::HasSubstr("77"));
  EXPECT_FINDING(futures[2].get(), Code::input_mismatch, "'x'", "int32");
  EXPECT_FINDING(futures[3].get(), Code::input_mismatch, "missing");
  EXPECT_TRUE(good.answered_by(futures[4].get()));
}

TEST(Batching, RunsAloneARequestWhoseInputsDisagreeOnTheRows) {
  PoolOptions options = patient(8);
  options.outputs = {"y"};
  Pool pool(pool_session("pool_pair"), options);
  auto futures = run_all(
      pool, {{{"a", ramp({1, 4})}, {"b", ramp({2, 4})}}, {{"a", ramp({2, 4}, 9)}, {"b", ramp({1, 4})}}});
  const Values first = futures[0].get();
  EXPECT_EQ(first["y"].shape(), Shape({2, 4}));
  EXPECT_EQ(first["y"].data<float>()[4], 4);
  EXPECT_EQ(pool.stats().runs, 2);
}

TEST(Batching, RunsEachAloneIfAnOutputLosesRows) {
  Pool pool(pool_session("pool_drops_rows"), patient(8));
  auto futures = run_all(pool, {{{"x", ramp({1}, 5000)}}, {{"x", ramp({1}, 3)}}});
  EXPECT_EQ(futures[0].get()["y"].size(), 0);
  EXPECT_EQ(futures[1].get()["y"].data<float>()[0], 3);
}

TEST(Batching, FreesABatchFromARequestThatNeverEnds) {
  Pool pool(pool_session("pool_spin"), patient(3));
  auto first = pool.submit(spin(4));
  auto second = pool.submit(spin(6));
  EXPECT_FINDING(pool.submit(spin(without_end), {.deadline = after(100ms)}).get(), Code::timeout);
  pool.shutdown();
  EXPECT_EQ(first.get()["y"].data<std::int64_t>()[0], 4);
  EXPECT_EQ(second.get()["y"].data<std::int64_t>()[0], 6);
}

TEST(Batching, TakesANamedAxis) {
  const Session session = pool_session("pool_time_major");
  EXPECT_FINDING(Pool(session, patient(4)), Code::option_invalid, "Batching::axes");

  Pool pool(session, {.workers = 1, .batching = Batching{.max_delay = 60s, .axes = {{"x", 1}}}});
  auto futures = run_all(pool, {{{"x", ramp({3, 1}, 1)}}, {{"x", ramp({3, 1}, 10)}}});
  const Value y = futures[1].get()["y"];
  EXPECT_THAT(elements(y), testing::ElementsAre(10, 21, 33));
  EXPECT_EQ(pool.stats().runs, 1);
}

TEST(Batching, RefusesAModelWhoseRowsAffectEachOther) {
  for (const char* name :
       {"pool_softmax_across", "pool_centred", "pool_faint_leak", "pool_integer_leak", "pool_quantised"}) {
    const Session session = pool_session(name);
    for (const int rows : {2, 8, 64})
      EXPECT_FINDING(Pool(session, patient(rows)), Code::option_invalid, "cannot be batched", "output 'y'")
          << name << rows;
  }
}

TEST(Batching, RefusesWhatItCannotCheckOrSplit) {
  const auto refusal = [](const char* name, const Batching& batching = {}) {
    return to_string(
        error_of([&] { const Pool pool(pool_session(name), {.batching = batching}); }).findings().front());
  };
  using testing::HasSubstr;
  EXPECT_THAT(refusal("relu"), HasSubstr("no input has a batch axis"));
  EXPECT_THAT(refusal("pool_random"), HasSubstr("two runs on the same inputs"));
  EXPECT_THAT(refusal("pool_one_row_only"), HasSubstr("runs one row, but fails on 8"));
  EXPECT_THAT(refusal("pool_strings"), HasSubstr("whole-byte numbers"));
  EXPECT_THAT(refusal("pool_pair"), HasSubstr("output 'total' does not have one row"));
  EXPECT_THAT(refusal("pool_lookup", {.axes = {{"stat", 1}}}), HasSubstr("did you mean 'state'"));
  EXPECT_THAT(refusal("pool_lookup", {.axes = {{"state", 0}}}), HasSubstr("no free axis 0"));
  EXPECT_THAT(refusal("pool_lookup", {.sample = Lookup{.rows = 0}.inputs()}), HasSubstr("no row"));
  EXPECT_THAT(refusal("pool_lookup", {.sample = Lookup{.index = 9}.inputs()}),
              HasSubstr("fails on one row of the sample"));
}

void expect_joined_as_alone(const Session& session, const Values& sample, const tensor::Recipe& recipe) {
  Pool pool(session, {.workers = 1, .batching = Batching{.max_rows = 3, .max_delay = 60s, .sample = sample}});
  std::vector<Values> requests;
  for (tensor::Recipe own = recipe; own.seed < 3; ++own.seed)
    requests.push_back(tensor::generate(session.inputs(), own).values);
  auto futures = run_all(pool, requests);
  EXPECT_EQ(pool.stats().runs, 1);
  for (std::size_t i = 0; i < requests.size(); ++i) {
    const Values outputs = futures[i].get();
    for (const auto& [name, alone] : session.run(requests[i]))
      EXPECT_TRUE(tensor::compare(outputs[name], alone, {.atol = 1e-4}).agrees()) << name;
  }
}

TEST(BatchingRealModels, SileroWithItsStateSecond) {
  const Session session(in_deps("models/silero/silero_vad.onnx"), {.threads = 1});
  EXPECT_FINDING(Pool(session, patient(4)), Code::option_invalid, "Batching::sample");
  const Values rate{{"sr", Value::copy(std::vector<std::int64_t>{16000}, {})}};
  expect_joined_as_alone(session, {{"sr", rate["sr"]}, {"input", Value::zeros(DType::float32, {1, 576})}},
                         {.given = rate, .shapes = {{"input", {1, 576}}, {"state", {2, 1, 128}}}});
}

TEST(BatchingRealModels, TextAndImagesNeedNoSample) {
  expect_joined_as_alone(Session(in_deps("models/minilm/model.onnx"), {.threads = 1}), {},
                         {.shapes = {{"input_ids", {1, 5}}}});
  expect_joined_as_alone(Session(in_deps("models/ppocr/ch_ppocr_mobile_v2.0_cls_infer.onnx"), {.threads = 1}),
                         {}, {.shapes = {{"x", {1, 3, 48, 192}}}});
}

TEST(PoolOnWebGpu, JoinsRunsAloneAndSharesAQueueWithTheCpu) {
  if (std::getenv("VK_ICD_FILENAMES") == nullptr)
    GTEST_SKIP() << "no Vulkan driver is named in VK_ICD_FILENAMES";
  const Session device(model("pool_lookup"),
                       {.backends = {WebGpu{}, Cpu{}}, .threads = 1, .runtime = in_deps("runtimes/webgpu")});
  ASSERT_EQ(device.backend(), "webgpu");
  EXPECT_EQ(runs_for({{.id = 10}, {.id = 20, .rows = 3}, {.id = 30, .width = 7}}, 8, device), 2);

  Pool pool({device, pool_session("pool_lookup")}, {.workers = 2});
  std::vector<Values> requests(40);
  for (std::size_t i = 0; i < requests.size(); ++i)
    requests[i] = Lookup{.id = static_cast<float>(i)}.inputs();
  auto futures = run_all(pool, requests);
  for (std::size_t i = 0; i < requests.size(); ++i)
    EXPECT_TRUE(Lookup{.id = static_cast<float>(i)}.answered_by(futures[i].get()));
}

}  // namespace
}  // namespace ortkit::test
