// A deadline counts what a child computes or sleeps, and not the time for which it is held.

#include "sandbox/watch.h"

#include <gtest/gtest.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <functional>

#include "absl/time/clock.h"
#include "sandbox/process.h"

namespace kernseal::sandbox {
namespace {

constexpr absl::Duration kLimit = absl::Milliseconds(300);

void Compute(absl::Duration amount) {
  timespec used{};
  while (absl::DurationFromTimespec(used) < amount) clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
}

// A process that does `work` and ends. It is killed with this object.
class Forked {
 public:
  explicit Forked(const std::function<void()>& work) : pid_(fork()) {
    if (pid_ != 0) return;
    work();
    _exit(0);
  }
  Forked(const Forked&) = delete;
  Forked& operator=(const Forked&) = delete;

  ~Forked() {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  pid_t pid() const { return pid_; }

  absl::Status AwaitEnd() const {
    const auto has_ended = [&](absl::Time end) {
      absl::SleepFor(end - absl::Now());
      siginfo_t news{};
      waitid(P_PID, pid_, &news, WEXITED | WNOHANG | WNOWAIT);
      return news.si_pid != 0;
    };
    return Watch(OpenProcess(pid_)).Await(has_ended, absl::Now() + kLimit);
  }

 private:
  const pid_t pid_;
};

TEST(Watching, ComputingAndSleepingAreAChildsOwnTime) {
  const Forked computing([] { Compute(absl::Minutes(1)); });
  EXPECT_TRUE(absl::IsDeadlineExceeded(computing.AwaitEnd()));

  const Forked sleeping([] { absl::SleepFor(absl::Minutes(1)); });
  EXPECT_TRUE(absl::IsDeadlineExceeded(sleeping.AwaitEnd()));
}

TEST(Watching, APauseIsNot) {
  const Forked paused([] { raise(SIGSTOP); });
  waitpid(paused.pid(), nullptr, WUNTRACED);

  const Forked waker([&] {
    absl::SleepFor(3 * kLimit);
    kill(paused.pid(), SIGCONT);
  });
  EXPECT_TRUE(paused.AwaitEnd().ok());
}

TEST(Watching, NorIsWaitingForAProcessor) {
  cpu_set_t one_core;
  CPU_ZERO(&one_core);
  CPU_SET(sched_getcpu(), &one_core);

  const Forked hog([&] {
    sched_setaffinity(0, sizeof one_core, &one_core);
    Compute(3 * kLimit);
  });
  const Forked starved([&] {
    const sched_param none{};
    sched_setaffinity(0, sizeof one_core, &one_core);
    sched_setscheduler(0, SCHED_IDLE, &none);
    Compute(kLimit / 20);
  });
  EXPECT_TRUE(starved.AwaitEnd().ok());
}

}  // namespace
}  // namespace kernseal::sandbox
