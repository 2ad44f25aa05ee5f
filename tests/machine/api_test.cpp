#include <gmock/gmock.h>

#include "ortkit/doctor.hpp"
#include "platform/library.hpp"
#include "support/findings.hpp"
#include "support/paths.hpp"

namespace ortkit {
namespace {

TEST(Diagnose, LoadsNothing) {
  const std::vector<std::filesystem::path> before = platform::loaded_libraries();
  const SessionOptions options{.runtime = test::in_deps("runtimes/default")};
  EXPECT_THAT(diagnose(Cpu{}, options).findings, testing::IsEmpty());
  EXPECT_EQ(diagnose(Cuda{}, options).findings.at(0).code, Code::backend_not_built);
  EXPECT_EQ(diagnose(WebGpu{}, options).findings.at(0).code, Code::backend_not_built);
  EXPECT_EQ(diagnose(Cpu{}, {.runtime = test::in_deps("runtimes/too-old")}).findings.at(0).code,
            Code::runtime_too_old);
  EXPECT_EQ(diagnose(Cpu{}, {.runtime = "absent.so"}).findings.at(0).code, Code::runtime_not_found);
  EXPECT_EQ(platform::loaded_libraries(), before);
}

TEST(Diagnose, ChecksAnyLibrary) {
  const std::filesystem::path library = test::in_build("binaries/libuser.so");
  EXPECT_EQ(diagnose_library(library).findings.at(0).code, Code::library_not_on_path);
  EXPECT_THAT(diagnose_library(library, {library.parent_path()}).findings, testing::IsEmpty());
}

}  // namespace
}  // namespace ortkit
