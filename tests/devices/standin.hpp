#pragma once

#include "fixtures/standin/ledger.hpp"
#include "ortkit/session.hpp"
#include "platform/library.hpp"
#include "platform/system.hpp"
#include "runtime/discovery.hpp"
#include "support/findings.hpp"
#include "support/paths.hpp"
#include "support/tensors.hpp"

namespace ortkit::test {

/// Runs against the stand-in driver and runtime, and fails if they see a rule broken or memory left behind.
class WithStandIns : public testing::Test {
 protected:
  void SetUp() override {
    platform::set_env("STANDIN_FOR", runtime::runtime_in(in_deps("runtimes/default")).string());
    ASSERT_TRUE(driver) << driver.error();
    ledger = driver.find<Ledger*()>("standin_ledger")();
    ledger->captures = ledger->replays = ledger->waits = ledger->copies = ledger->broken_rules = 0;
    ledger->captures_fail = ledger->integrated = ledger->inputs_on_host = false;
    ledger->version = nullptr;
    ledger->device_bytes = std::size_t{1} << 30;
  }

  void TearDown() override {
    EXPECT_EQ(ledger->broken_rules, 0);
    EXPECT_EQ(ledger->live_objects, 0);
  }

  static Session open(std::string_view name, std::vector<Backend> backends = {Cuda{}},
                      SessionOptions options = {}) {
    options.backends = std::move(backends);
    if (options.runtime.empty()) options.runtime = in_build("fixtures/standin");
    options.threads = 1;
    options.preload = false;
    options.cache_limit = 0;
    return Session(model(name), options);
  }

  const platform::Library driver{in_build("fixtures/standin/libcuda.so.1")};
  Ledger* ledger = nullptr;
};

}  // namespace ortkit::test
