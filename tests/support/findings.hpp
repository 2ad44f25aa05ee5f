#pragma once

#include <gmock/gmock.h>

#include <initializer_list>
#include <ostream>
#include <string_view>

#include "ortkit/error.hpp"

namespace ortkit {

inline void PrintTo(Code code, std::ostream* out) { *out << to_string(code); }
inline void PrintTo(const Finding& finding, std::ostream* out) { *out << to_string(finding); }

namespace test {

/// What `action` throws. The test fails if it throws nothing.
template <class Action>
Error error_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error;
  }
  ADD_FAILURE() << "expected an ortkit::Error";
  return Error(Finding{.summary = "nothing was thrown"});
}

/// Whether `action` throws `code`, with each of `words` somewhere in the text of the first finding.
template <class Action>
testing::AssertionResult fails(const Action& action, Code code,
                               std::initializer_list<std::string_view> words = {}) {
  const Finding finding = error_of(action).findings().front();
  const std::string text = to_string(finding);
  if (finding.code != code)
    return testing::AssertionFailure() << "expected " << to_string(code) << ", got " << text;
  for (const std::string_view word : words) {
    if (text.find(word) == std::string::npos)
      return testing::AssertionFailure() << "no '" << word << "' in " << text;
  }
  return testing::AssertionSuccess();
}

}  // namespace test
}  // namespace ortkit

/// EXPECT_FINDING(session.run({}), Code::input_mismatch, "'x'", "float32");
#define EXPECT_FINDING(statement, code, ...) \
  EXPECT_TRUE(::ortkit::test::fails([&] { statement; }, code, {__VA_ARGS__}))
