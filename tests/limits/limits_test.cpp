#include "base/limits.hpp"

#include <gmock/gmock.h>

#include "compile/tuning.hpp"
#include "limits/scoped_limit.hpp"
#include "support/findings.hpp"

namespace ortkit {
namespace {

TEST(Limits, EachHasItsOwnEntry) {
  const std::vector<Limit> all = limits();
  ASSERT_EQ(all.size(), limit::library_search_bytes + 1U);
  for (std::size_t i = 0; i < all.size(); ++i) {
    const test::ScopedLimit lowered(all[i].name, 7);
    const auto name = static_cast<limit::Name>(i);
    EXPECT_EQ(limits()[i].value, 7U);
    EXPECT_EQ(limit::changed(), all[i].name + "=7");
    limit::check(name, 7, "it has");
    EXPECT_FINDING(limit::check(name, 8, "it has"), Code::limit_exceeded, "it has 8", " is 7");
    EXPECT_FALSE(all[i].meaning.empty());
  }
  EXPECT_EQ(limit::changed(), "");
}

TEST(Limits, RefuseWhatIsNoSetting) {
  EXPECT_FINDING(set_limit("rnak", 3), Code::option_invalid, "rnak");
  EXPECT_FINDING(set_limit("rank", 0), Code::option_invalid, "from 1 to 1000");
  EXPECT_FINDING(set_limit("nesting", 100'000), Code::option_invalid, "100000");
  for (const char* list : {"rank", "rank=", "rank=-1", "rank=1=2", "rank=1.5", "text_bytes=99999999999TiB"})
    EXPECT_FINDING(limit::set_all(list), Code::option_invalid, "NAME=VALUE");
  EXPECT_EQ(limit::changed(), "");
}

TEST(Limits, CountOnlyTheBracketsOutsideJsonStrings) {
  const test::ScopedLimit shallow("nesting", 2);
  limit::check_json(R"([["[[\"[[\\"], {"{": 1}, []])", "it");
  EXPECT_FINDING(limit::check_json(R"(["\\", [[[]]]])", "it"), Code::limit_exceeded, "4 levels");
}

TEST(Limits, TunedSettingsPastOneArePassedOver) {
  const auto threads_after = [](const std::string& extra) {
    const std::string json = R"({"version": 1, "settings": {"session.threads": "1"}, "x": )" + extra + "}";
    SessionOptions options;
    compile::apply_tuning({.metadata = {{"ortkit.tuned", json}}}, options);
    return options.threads;
  };
  EXPECT_EQ(threads_after("[]"), 1);
  EXPECT_EQ(threads_after(std::string(200, '[') + std::string(200, ']')), 0);
}

}  // namespace
}  // namespace ortkit
