#include "compile/store.hpp"

#include <gmock/gmock.h>

#include <atomic>
#include <thread>

#include "base/text.hpp"
#include "platform/file.hpp"
#include "platform/filesystem.hpp"
#include "support/paths.hpp"

namespace ortkit::compile {
namespace {

namespace fs = std::filesystem;

Entry put(const Store& store, const std::string& key, std::size_t size = 1000) {
  const platform::ScratchFolder scratch = store.scratch();
  fs::create_directory(scratch.path() / "draft");
  platform::write_file(scratch.path() / "draft/payload", text::bytes(std::string(size, 'p')));
  return store.publish(key, scratch.path() / "draft",
                       {.model = "m.onnx", .backend = "cpu", .form = "optimized"});
}

TEST(Store, AnyDamageHidesAnEntry) {
  const test::Scratch folder;
  const Store store(folder.path());
  const std::function<void(const fs::path&)> damages[] = {
      [](const fs::path& entry) {
        platform::write_file(entry / "payload", text::bytes(std::string(999, 'p') + "q"));
      },
      [](const fs::path& entry) { fs::remove(entry / "payload"); },
      [](const fs::path& entry) { platform::write_file(entry / "stranger", {}); },
      [](const fs::path& entry) { fs::resize_file(entry / "entry.json", 20); }};
  for (const auto& damage : damages) {
    const Entry entry = put(store, "key");
    ASSERT_TRUE(store.find("key"));
    damage(entry.folder);
    EXPECT_FALSE(store.find("key"));
  }
  EXPECT_EQ(store.list().at(0).label.form, "damaged");
}

TEST(Store, AnEntryServesOnlyItsOwnKey) {
  const test::Scratch folder;
  const Store store(folder.path());
  fs::rename(put(store, "one").folder, folder / "two.ortkit-entry");
  EXPECT_FALSE(store.find("two"));
}

TEST(Store, TrimmingDropsTheLeastRecentlyUsed) {
  const test::Scratch folder;
  const Store store(folder.path());
  const fs::path bystander = folder.write("notes.txt", "mine");
  int age = 3;
  for (const char* key : {"a", "b", "c"}) {
    std::error_code error;
    ortkit::fs::last_write_time(put(store, key, 10000).folder,
                                fs::file_time_type::clock::now() - std::chrono::hours(age--), error);
    ASSERT_FALSE(error);
  }
  store.find("a");
  store.trim(25000);
  EXPECT_THAT(store.list(),
              testing::ElementsAre(testing::Field(&Entry::key, "a"), testing::Field(&Entry::key, "c")));
  store.trim(0);
  EXPECT_THAT(contents_of(folder.path()), testing::ElementsAre(bystander));
}

TEST(Store, TheLockAdmitsOneAtATime) {
  const test::Scratch folder;
  const Store store(folder.path());
  std::atomic<int> inside = 0;
  std::atomic<int> overlaps = 0;
  {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int round = 0; round < 100; ++round) {
          const platform::FileLock lock = store.lock("key");
          overlaps += inside++;
          platform::ScratchFolder::sweep(folder.path());
          --inside;
        }
      });
    }
  }
  EXPECT_EQ(overlaps, 0);
  EXPECT_THAT(contents_of(folder.path()), testing::IsEmpty());
}

TEST(Store, OnlyAbandonedScratchFoldersAreSwept) {
  const test::Scratch folder;
  const platform::ScratchFolder busy(folder.path());
  folder.write(".dead.ortkit-work/half.onnx", "half");
  platform::ScratchFolder::sweep(folder.path());
  EXPECT_THAT(contents_of(folder.path()), testing::ElementsAre(busy.path()));
}

}  // namespace
}  // namespace ortkit::compile
