#include <gmock/gmock.h>

#include "platform/system.hpp"
#include "support/paths.hpp"

int main(int argc, char** argv) {
  ortkit::platform::set_env("ORT_DISABLE_TELEMETRY", "1");
  ortkit::test::in_deps("");  // fixes its location before a test can change the environment
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
