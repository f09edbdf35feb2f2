#include "evaluator/device/card_lock.h"

#include <fcntl.h>
#include <sys/file.h>

#include "absl/time/clock.h"
#include "base/status.h"

namespace kernseal {
namespace {

constexpr absl::Duration kPauseBetweenLooks = absl::Milliseconds(2);
// Linux merges locks on neighbouring bytes, and a longer lock would not be taken for a mark.
constexpr CardLock::Mark kBytesFromMarkToMark = 2;

// A mark is a shared lock on one byte, which Linux keeps apart from flock's lock on the whole node.
// If it cannot be set, the next worker's judge still finds the turns that were held up.
void SetByteLock(const Fd& node, CardLock::Mark mark, int16_t type) {
  struct flock byte = {.l_type = type, .l_whence = SEEK_SET, .l_start = mark, .l_len = 1};
  if (node.valid()) fcntl(node.get(), F_OFD_SETLK, &byte);
}

}  // namespace

absl::StatusOr<std::shared_ptr<CardLock>> CardLock::Open(const std::string& node) {
  Fd opened(open(node.c_str(), O_RDONLY | O_CLOEXEC));
  if (!opened.valid()) return SystemError(node);

  const bool got_it = flock(opened.get(), LOCK_SH | LOCK_NB) == 0;
  const bool can_be_locked = got_it || errno == EWOULDBLOCK;
  if (got_it) flock(opened.get(), LOCK_UN);

  auto lock = std::make_shared<CardLock>();
  if (can_be_locked) lock->node_ = std::move(opened);
  return lock;
}

absl::Status CardLock::Acquire() {
  while (valid() && flock(node_.get(), LOCK_EX) != 0) {
    if (errno != EINTR) return SystemError("cannot lock the GPU");
  }
  return absl::OkStatus();
}

void CardLock::Release() {
  if (valid()) flock(node_.get(), LOCK_UN);
}

CardLock::Mark CardLock::MarkDisturbance() {
  const Mark mark = next_mark_.fetch_add(kBytesFromMarkToMark);
  SetByteLock(node_, mark, F_RDLCK);
  return mark;
}

void CardLock::EndDisturbance(Mark mark) { SetByteLock(node_, mark, F_UNLCK); }

void CardLock::AwaitCalm(absl::Time deadline) const {
  while (OthersAreDisturbing() && absl::Now() < deadline) absl::SleepFor(kPauseBetweenLooks);
}

// Asks what would stand in the way of a lock on every byte. This worker's own marks would not.
bool CardLock::OthersAreDisturbing() const {
  struct flock found = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
  const bool answered = valid() && fcntl(node_.get(), F_OFD_GETLK, &found) == 0;

  // Any other lock is some other program's, and may never go.
  return answered && found.l_type == F_RDLCK && found.l_len == 1;
}

}  // namespace kernseal
