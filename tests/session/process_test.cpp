#include <cstdlib>
#include <optional>

#include "ortkit/pool.hpp"
#include "platform/library.hpp"
#include "runtime/discovery.hpp"
#include "support/runtimes.hpp"

namespace ortkit::test {
namespace {

SUITE_ON_EACH_RUNTIME(Process);

// Made before the runtime is loaded, and so destroyed after the runtime's own globals.
std::optional<Binding> global_binding;

[[noreturn]] void exit_with_a_global_binding(const SessionOptions& options) {
  global_binding = Session(model("relu"), options).bind();
  global_binding->run();
  std::exit(0);
}

TEST_P(Process, MayEndWithASessionInAGlobal) {
  testing::GTEST_FLAG(death_test_style) = "threadsafe";
  EXPECT_EXIT(exit_with_a_global_binding(on_runtime()), testing::ExitedWithCode(0), "^$");
}

std::optional<Pool> global_pool;

// One of each kind: a pool's idle threads, objects that are never destroyed, and results that outlive them
// all.
[[noreturn]] void exit_with_everything_alive(SessionOptions options) {
  static Values results;
  options.threads = 3;
  const Session session(model("relu"), options);
  thread_local Binding binding = session.bind();
  binding.run();
  global_pool.emplace(session);
  Pool never_destroyed(session);
  results = global_pool->submit({{"x", ramp({16})}}).get();
  std::exit(elements(never_destroyed.submit({{"x", ramp({16})}}).get()[0]) == elements(results[0]) ? 0 : 1);
}

TEST_P(Process, MayEndWithPoolsBindingsAndResultsAlive) {
  testing::GTEST_FLAG(death_test_style) = "threadsafe";
  EXPECT_EXIT(exit_with_everything_alive(on_runtime()), testing::ExitedWithCode(0), "^$");
}

// The environment is a singleton, and the first one made decides whether there is a shared pool.
[[noreturn]] void exit_after_other_code_made_the_environment(const SessionOptions& options) {
  const platform::Library library(runtime::runtime_in(options.runtime));
  const OrtApi* api = library.find<decltype(OrtGetApiBase)>("OrtGetApiBase")()->GetApi(runtime::oldest_api);
  OrtEnv* theirs = nullptr;
  if (api->CreateEnv(ORT_LOGGING_LEVEL_FATAL, "theirs", &theirs) != nullptr) std::_Exit(2);
  std::_Exit(elements(Session(model("relu"), options).run({{"x", ramp({16})}})[0])[5] == 5 ? 0 : 1);
}

TEST_P(Process, MayHaveUsedTheRuntimeBeforeUs) {
  testing::GTEST_FLAG(death_test_style) = "threadsafe";
  EXPECT_EXIT(exit_after_other_code_made_the_environment(on_runtime()), testing::ExitedWithCode(0), "^$");
}

}  // namespace
}  // namespace ortkit::test
