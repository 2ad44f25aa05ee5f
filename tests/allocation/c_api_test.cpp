#include <gtest/gtest.h>

#include "allocation/counter.hpp"
#include "base/text.hpp"
#include "ortkit/ortkit.h"
#include "ortkit/session.hpp"
#include "support/paths.hpp"

namespace ortkit::test {
namespace {

TEST(SteadyRunInC, AllocatesNoMoreThanInCpp) {
  const Shape shape{3, 5};
  Binding frame = Session(model("relu_any")).bind();
  const auto in_cpp = [&] {
    frame.reshape(0, shape);
    frame.input<float>(0);
    frame.run();
    frame.output<float>(0);
  };

  ortkit_session* session = nullptr;
  ortkit_binding* binding = nullptr;
  ASSERT_EQ(ortkit_session_open(text::utf8(model("relu_any")).c_str(), nullptr, &session, nullptr), 0U);
  ASSERT_EQ(ortkit_binding_create(session, nullptr, 0, &binding, nullptr), 0U);
  ortkit_status failures = 0;
  const auto in_c = [&] {
    void* x = nullptr;
    const void* y = nullptr;
    const std::int64_t* sizes = nullptr;
    std::size_t count = 0;
    failures |= ortkit_binding_reshape(binding, 0, shape.data(), shape.size(), nullptr);
    failures |= ortkit_binding_input(binding, 0, ORTKIT_DTYPE_FLOAT32, &x, &count, nullptr);
    failures |= ortkit_binding_run(binding, nullptr, nullptr);
    failures |= ortkit_binding_output(binding, 0, ORTKIT_DTYPE_FLOAT32, &y, &count, nullptr);
    failures |= ortkit_binding_output_shape(binding, 0, &sizes, &count, nullptr);
  };

  for (int warm_up = 0; warm_up < 3; ++warm_up) {
    in_cpp();
    in_c();
  }
  EXPECT_EQ(allocations_in(in_c), allocations_in(in_cpp));
  EXPECT_EQ(failures, 0U);
  ortkit_binding_free(binding);
  ortkit_session_free(session);
}

}  // namespace
}  // namespace ortkit::test
