#include "devices/standin.hpp"

namespace ortkit::test {
namespace {

class IntegratedGpu : public WithStandIns {
 protected:
  void SetUp() override {
    WithStandIns::SetUp();
    ledger->integrated = true;
  }
};

TEST_F(IntegratedGpu, RunsAndReplaysWithoutACopy) {
  ledger->device_bytes = 0;
  Binding frame = open("negate_any").bind({{"x", {1, 2}}});
  for (const float first : {1.F, 2.F, 3.F, 4.F, 5.F}) {
    frame.set_input("x", ramp({1, 2}, first));
    frame.run();
    EXPECT_EQ(elements(frame.output<float>("y")), (std::vector<float>{-first, -first - 1}));
    if (first == 1) ledger->copies = 0;  // the first run may learn the output's shape
  }
  EXPECT_TRUE(frame.replay().active) << frame.replay().reason;
  EXPECT_EQ(ledger->copies, 0);
  EXPECT_EQ(frame.device_input("x").address(), frame.input<float>("x").data());
}

TEST_F(IntegratedGpu, ADiscreteOneStillCopies) {
  ledger->integrated = false;
  Binding frame = open("relu").bind();
  frame.run();
  ledger->copies = 0;
  frame.run();
  EXPECT_EQ(ledger->copies, 2);
}

TEST_F(IntegratedGpu, AnOutputIsReadOnlyAfterTheWait) {
  Binding frame = open("relu").bind();
  frame.keep_on_device("y");
  frame.run();
  frame.set_input("x", ramp({16}));
  const int waits = ledger->waits;
  frame.start();
  EXPECT_EQ(ledger->waits, waits);
  EXPECT_EQ(elements(frame.output<float>("y")), elements(ramp({16})));
  EXPECT_GT(ledger->waits, waits);
  EXPECT_EQ(frame.transfers(), 0U);
}

TEST_F(IntegratedGpu, GrowingKeepsTheElementsAndALoanLeavesThemAlone) {
  Binding frame = open("negate_any").bind();
  frame.set_input("x", ramp({1, 2}, 5));
  frame.reserve("x", {64, 64});
  frame.run();
  EXPECT_EQ(elements(frame.output<float>("y")), (std::vector<float>{-5, -6}));

  const Value own = frame.input_value("x");
  frame.borrow_input("x", ramp({1, 2}, 8));
  frame.run();
  EXPECT_EQ(elements(frame.output<float>("y")), (std::vector<float>{-8, -9}));
  EXPECT_EQ(elements(own), (std::vector<float>{5, 6}));
}

TEST_F(IntegratedGpu, AStateHasDeviceMemoryOfItsOwn) {
  Binding frame = open("accumulate").bind();
  frame.set_input("total", ramp({4}));
  frame.carry("next", "total");
  frame.set_input("x", ramp({4}));
  frame.run();
  ledger->copies = 0;
  for (int run = 1; run < 9; ++run) frame.run();
  EXPECT_EQ(ledger->copies, 0);
  EXPECT_EQ(elements(frame.save_state()["total"]), (std::vector<float>{0, 10, 20, 30}));
  EXPECT_EQ(ledger->copies, 1);
}

}  // namespace
}  // namespace ortkit::test
