#include "support/runtimes.hpp"

namespace ortkit::test {
namespace {

SUITE_ON_EACH_RUNTIME(Description);

TEST_P(Description, TellsAScalarFromAnUnknownRank) {
  const Session session = open("ranks");
  for (const std::vector<ValueSpec>& specs : {session.inputs(), session.outputs()}) {
    ASSERT_EQ(specs.size(), 3U);
    EXPECT_EQ(specs[0].dims, std::vector<Dim>());
    EXPECT_EQ(specs[1].dims, std::nullopt);
    EXPECT_EQ(to_string(specs[2]), "int64[batch, 3, ?]");
  }
}

TEST_P(Description, GivesTheInsideOfSequencesMapsAndOptionals) {
  EXPECT_EQ(to_string(open("zip_map").outputs()[0]), "sequence<map<int64, float32[]>>");
  EXPECT_EQ(to_string(open("maybe").inputs()[0]), "optional<float32[2]>");
}

TEST_P(Description, DoesNotListWeightsAsInputs) {
  EXPECT_THAT(open("overridable").inputs(), testing::ElementsAre(testing::Field(&ValueSpec::name, "x")));
}

TEST_P(Description, GivesTheMetadata) {
  const Metadata metadata = open("described").metadata();
  EXPECT_EQ(metadata.producer, "maker");
  EXPECT_EQ(metadata.producer_version, "2.1");
  EXPECT_EQ(metadata.graph_name, "negate");
  EXPECT_EQ(metadata.domain, "org.example");
  EXPECT_EQ(metadata.description, "negates");
  EXPECT_EQ(metadata.version, 7);
  EXPECT_EQ(metadata.ir_version, 8);
  EXPECT_THAT(metadata.opsets, testing::ElementsAre(testing::Pair("ai.onnx", 17)));
  EXPECT_THAT(metadata.custom, testing::ElementsAre(testing::Pair("labels", "cat,dog")));
}

TEST_P(Description, SaysWhereItRuns) {
  const Session session = open("sum_and_product");
  EXPECT_EQ(session.backend(), "cpu");
  EXPECT_TRUE(session.fallbacks().empty());
  EXPECT_THAT(session.placement().counts, testing::ElementsAre(testing::Pair("cpu", 2)));
  EXPECT_EQ(session.runtime().path.parent_path(), std::filesystem::canonical(on_runtime().runtime));
  EXPECT_EQ(session.runtime().path.filename(), "libonnxruntime.so." + session.runtime().version);
}

TEST_P(Description, PlacesANodeThatRunsThroughInsertedCasts) {
  EXPECT_GE(open("half_relu").placement().counts.at("cpu"), 1U);
}

}  // namespace
}  // namespace ortkit::test
