#include "server/supervisor.h"

#include <csignal>

#include "absl/time/clock.h"
#include "base/crypto.h"
#include "base/log.h"
#include "sandbox/process.h"

namespace kernseal {
namespace {

constexpr absl::Duration kGlance = absl::Milliseconds(20);
constexpr absl::Duration kGrace = absl::Seconds(5);
constexpr absl::Duration kLongestPause = absl::Seconds(30);

}  // namespace

Supervisor::Supervisor(Dispatcher& dispatcher, std::vector<std::string> command,
                       absl::Duration drain_time)
    : dispatcher_(dispatcher),
      drain_time_(drain_time),
      command_(std::move(command)),
      thread_([this] { Run(); }) {}

void Supervisor::Run() {
  if (!RunOnce()) {
    state_ = State::kGivenUp;
    return;
  }
  for (absl::Duration pause; !stop_.WaitForNotificationWithTimeout(pause);) {
    pause =
        RunOnce() ? absl::ZeroDuration() : std::min(2 * pause + absl::Seconds(1), kLongestPause);
  }
}

bool Supervisor::RunOnce() {
  const std::string name = kLocalWorkerPrefix + RandomHex(6);
  std::vector<std::string> command = command_;
  command.insert(command.end(), {"--name", name});
  absl::StatusOr<sandbox::Process> process = sandbox::Process::Start(
      command, {STDERR_FILENO, STDERR_FILENO, STDERR_FILENO}, sandbox::Environment::kInherited);
  if (!process.ok()) {
    Log(process.status().message());
    return false;
  }
  std::optional<sandbox::Exit> exit;
  while (!exit && !stop_.HasBeenNotified()) {
    exit = process->Wait(absl::Now() + kGlance);
    if (dispatcher_.IsRegistered(name)) state_ = State::kServing;
  }
  if (!exit) {
    process->Signal(SIGTERM);
    process->Wait(absl::Now() + drain_time_ + kGrace);
    process->Signal(SIGKILL);
    dispatcher_.Forget(name, false).IgnoreError();
    return true;
  }
  const bool served = state_.exchange(State::kStarting) == State::kServing;
  if (served || exit->signal != 0) Log("worker ", name, " ended with ", exit->Describe());
  if (const absl::Status status = dispatcher_.Forget(name, true); !status.ok())
    Log(status.message());
  return served;
}

}  // namespace kernseal
