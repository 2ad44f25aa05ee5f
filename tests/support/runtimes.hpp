#pragma once

#include <string>
#include <string_view>

#include "ortkit/session.hpp"
#include "support/findings.hpp"
#include "support/paths.hpp"
#include "support/tensors.hpp"

namespace ortkit::test {

/// For behaviour that has differed between versions of ONNX Runtime.
class OnEachRuntime : public testing::TestWithParam<std::string> {
 protected:
  static SessionOptions on_runtime(SessionOptions options = {}) {
    options.runtime = in_deps("runtimes/" + GetParam());
    return options;
  }

  static Session open(std::string_view name, const SessionOptions& options = {}) {
    return Session(model(name), on_runtime(options));
  }
};

}  // namespace ortkit::test

/// Declares a suite for TEST_P that runs on the newest runtime and on the oldest.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument names a class
#define SUITE_ON_EACH_RUNTIME(suite)                                      \
  class suite : public ::ortkit::test::OnEachRuntime {};                  \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::Values("default", "oldest"), \
                           [](const auto& runtime) { return runtime.param; })
// NOLINTEND(bugprone-macro-parentheses)
