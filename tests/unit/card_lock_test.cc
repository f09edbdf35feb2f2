// Two workers' locks on one device node.

#include "evaluator/device/card_lock.h"

#include <fcntl.h>

#include <future>

#include "absl/time/clock.h"
#include "tests/support/rig.h"

namespace kernseal {
namespace {

// Long enough for a call that does not wait to have returned.
constexpr std::chrono::milliseconds kMoment(50);

class TwoWorkers : public testing::Test {
 protected:
  // A character device, as a GPU's node is.
  static constexpr char kNode[] = "/dev/full";

  const std::shared_ptr<CardLock> first_ = Must(CardLock::Open(kNode));
  const std::shared_ptr<CardLock> second_ = Must(CardLock::Open(kNode));
};

TEST_F(TwoWorkers, HoldTheCardInTurnAndWaitForEachOthersMarks) {
  Must(first_->Acquire());
  auto acquiring = std::async(std::launch::async, [&] { return second_->Acquire(); });
  EXPECT_EQ(acquiring.wait_for(kMoment), std::future_status::timeout);

  // Marks do not keep the second worker off the card, and the first does not wait for its own.
  const CardLock::Mark one = first_->MarkDisturbance();
  const CardLock::Mark another = first_->MarkDisturbance();
  first_->Release();
  Must(acquiring.get());
  EXPECT_FALSE(first_->OthersAreDisturbing());
  EXPECT_TRUE(second_->OthersAreDisturbing());

  // A worker that was paused must not stop the others for good.
  second_->AwaitCalm(absl::Now() + absl::FromChrono(kMoment));

  auto waiting =
      std::async(std::launch::async, [&] { second_->AwaitCalm(absl::InfiniteFuture()); });
  first_->EndDisturbance(one);
  EXPECT_EQ(waiting.wait_for(kMoment), std::future_status::timeout);

  first_->EndDisturbance(another);
  waiting.get();
  EXPECT_FALSE(second_->OthersAreDisturbing());
}

TEST(CardLock, AnotherProgramsLockIsNoMark) {
  const TemporaryFolder folder = Must(TemporaryFolder::Create());
  const std::string node = folder.path() / "node";
  Must(ReplaceFile(node, ""));

  const Fd of_another_program(open(node.c_str(), O_RDONLY | O_CLOEXEC));
  struct flock whole = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
  ASSERT_EQ(fcntl(of_another_program.get(), F_OFD_SETLK, &whole), 0);

  EXPECT_FALSE(Must(CardLock::Open(node))->OthersAreDisturbing());
}

}  // namespace
}  // namespace kernseal
