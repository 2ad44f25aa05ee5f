#include "platform/file.hpp"

#include "base/text.hpp"
#include "support/findings.hpp"
#include "support/paths.hpp"

namespace ortkit::test {
namespace {

using platform::AtomicFile;

std::ptrdiff_t files_in(const Scratch& scratch) {
  return std::distance(std::filesystem::directory_iterator(scratch.path()), {});
}

TEST(WholeFiles, AppearOnlyWhenCommitted) {
  const Scratch scratch;
  const std::filesystem::path path = scratch.write("结果", "old");
  {
    AtomicFile file(path);
    file.write(text::bytes("ne"));
    file.write(text::bytes("w"));
    EXPECT_EQ(platform::read_text(path), "old");
    file.commit();
  }
  EXPECT_EQ(platform::read_text(path), "new");
  EXPECT_EQ(files_in(scratch), 1);
}

TEST(WholeFiles, LeaveNothingWhenDropped) {
  const Scratch scratch;
  AtomicFile(scratch / "result").write(text::bytes("half"));
  EXPECT_EQ(files_in(scratch), 0);
}

TEST(WholeFiles, CanRefuseToReplaceOneThatAppearedMeanwhile) {
  const Scratch scratch;
  {
    AtomicFile first(scratch / "result");
    AtomicFile second(scratch / "result");
    first.write(text::bytes("first"));
    second.write(text::bytes("second"));
    first.commit(AtomicFile::Existing::refuse);
    EXPECT_FINDING(second.commit(AtomicFile::Existing::refuse), Code::output_failed, "exists");
  }
  EXPECT_EQ(platform::read_text(scratch / "result"), "first");
  EXPECT_EQ(files_in(scratch), 1);
}

TEST(WholeFiles, SayWhyTheyCannotBeWritten) {
  const Scratch scratch;
  scratch.write("folder/file", "");
  EXPECT_FINDING(platform::write_file(scratch / "absent/result", {}), Code::output_failed, "absent/result");
  EXPECT_FINDING(platform::write_file(scratch / "folder", {}), Code::output_failed, "directory");
  EXPECT_EQ(files_in(scratch), 1);
}

TEST(WholeFiles, AreReadIntoBytesThatOutliveThem) {
  const Scratch scratch;
  const platform::FileBytes file(scratch.write("file", "content"));
  std::filesystem::remove(scratch / "file");
  EXPECT_EQ(text::chars(file.bytes()), "content");
  EXPECT_TRUE(platform::FileBytes(scratch.write("empty", "")).bytes().empty());
  EXPECT_FINDING(platform::FileBytes(scratch / "absent", Code::model_not_found), Code::model_not_found);
  EXPECT_FINDING(platform::FileBytes(scratch.path(), Code::file_invalid), Code::file_invalid, "directory");
}

}  // namespace
}  // namespace ortkit::test
