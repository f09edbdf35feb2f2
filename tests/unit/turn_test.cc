// The order of the steps of a turn. Most of the six rules are nothing but that order.

#include "evaluator/judge/protocol.h"
#include "tests/support/judging.h"

namespace kernseal {
namespace {

using testing::ElementsAre;
using testing::ElementsAreArray;
using Steps = std::vector<std::string>;

Steps operator+(Steps first, const Steps& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

class OrderOfATurn : public Judging {
 protected:
  OrderOfATurn() { device_.notes_steps = true; }

  // Binds a new runner, and leaves the steps of that in the device's record.
  std::unique_ptr<Runner> Bind(const std::string& side, bool trusted = false) {
    auto module = std::make_shared<wire::Module>();
    module->set_digest(side);
    module->set_pytorch(in_python_);

    std::unique_ptr<Runner> runner = Must(device_.StartRunner(module, trusted));
    EXPECT_FALSE(Must(BindRunner(loaded_, *runner, list_, absl::Seconds(1))));
    return runner;
  }

  Steps StepsOfATurn(Runner& runner, Runner* old = nullptr, const Turn& turn = {}) {
    device_.steps.clear();
    result_ = Must(PlayTurn(device_, loaded_, runner, old, turn));
    return device_.steps;
  }

  // From the poisoning of the outputs to the opening of the gate.
  static Steps SettingOut(const std::string& side) {
    return {"poison outputs", "reveal inputs", "hold load",
            "flush cache",    "warm inputs",   side + ": open gate"};
  }

  static Steps PlainLaunch(const std::string& side) {
    const Steps start = {"unpin cache", side + ": arm", "draw inputs", "poison scratch"};
    return start + SettingOut(side) + Steps{"copy answer", side + ": await end"};
  }

  LoadedCase loaded_ = Must(device_.LoadCase(problem_, compiled_.cases[0]));
  wire::LaunchList list_;
  bool in_python_ = false;
  TurnResult result_;
};

TEST_F(OrderOfATurn, OutputsAreCopiedAtOnceAndTheReferenceComesAfterTheLaunch) {
  const Steps checks = {"check outputs", "check slack", "new: read clocks"};

  EXPECT_THAT(StepsOfATurn(*Bind("new")), ElementsAreArray(PlainLaunch("new") + checks));
}

TEST_F(OrderOfATurn, PreparationEndsBeforeTheOtherInputsAreRevealed) {
  list_.add_prepare();
  const Steps preparation = {"unpin cache",    "new: arm to prepare", "draw inputs",
                             "poison scratch", "new: open gate",      "new: await end",
                             "finish",         "new: read clocks",    "unpin cache",
                             "new: arm"};
  const Steps end = {"copy answer", "new: await end", "check outputs", "check slack",
                     "new: read clocks"};

  EXPECT_THAT(StepsOfATurn(*Bind("new")), ElementsAreArray(preparation + SettingOut("new") + end));
}

TEST_F(OrderOfATurn, PreparationUsesUpTheLimitAndLengthensTheLoad) {
  list_.add_prepare();
  const Turn turn{.load = absl::Seconds(1), .limit = absl::Seconds(10)};

  StepsOfATurn(*Bind("new"), nullptr, turn);

  // What the load gained, the limit lost.
  EXPECT_GT(device_.last_load, turn.load);
  EXPECT_EQ(device_.last_gate_limit, turn.load + turn.limit);
}

TEST_F(OrderOfATurn, TheOldSideGivesTheReferenceAfterwardsFromTheSameInputs) {
  const Steps between = {"check slack", "new: read clocks", "unpin cache", "old: arm",
                         "poison scratch"};
  const Steps end = {"copy reference", "old: await end", "check slack", "check outputs"};

  EXPECT_THAT(StepsOfATurn(*Bind("new"), Bind("old").get()),
              ElementsAreArray(PlainLaunch("new") + between + SettingOut("old") + end));
}

TEST_F(OrderOfATurn, NothingFollowsAFault) {
  device_.script = [](const Call&) { return TurnResult{.fault = MakeFault(v1::MEMORY_FAULT, "")}; };

  EXPECT_THAT(StepsOfATurn(*Bind("new")), ElementsAreArray(PlainLaunch("new")));
  EXPECT_TRUE(result_.fault);
}

TEST_F(OrderOfATurn, APyTorchBaselineWarmsUpAndDeliversAfterTheClocks) {
  in_python_ = true;
  const std::unique_ptr<Runner> baseline = Bind("torch", /*trusted=*/true);
  EXPECT_THAT(device_.steps,
              ElementsAre("torch: load", "draw inputs", "reveal inputs", "torch: bind"));

  const Steps start = {"unpin cache", "torch: arm", "draw inputs", "poison scratch"};
  const Steps end = {"torch: await end", "torch: deliver", "copy answer",
                     "check outputs",    "check slack",    "torch: read clocks"};
  EXPECT_THAT(StepsOfATurn(*baseline), ElementsAreArray(start + SettingOut("torch") + end));
}

TEST_F(OrderOfATurn, NoOtherRunnerSeesInputsBeforeItsFirstTurn) {
  Bind("new");

  EXPECT_THAT(device_.steps, ElementsAre("new: load", "new: bind"));
}

TEST_F(OrderOfATurn, RunnersHaveStoppedStartingBeforeTheFirstTimedTurn) {
  Verdict();

  const auto first_empty_turn = std::ranges::find(device_.steps, "empty turn");
  ASSERT_NE(first_empty_turn, device_.steps.end());
  EXPECT_EQ(*std::prev(first_empty_turn), "quiesce");
}

}  // namespace
}  // namespace kernseal
