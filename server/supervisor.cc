#include "server/supervisor.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <optional>
#include <utility>

#include "absl/time/clock.h"
#include "base/crypto.h"
#include "base/limits.h"
#include "base/log.h"
#include "sandbox/process.h"

namespace kernseal {
namespace {

constexpr size_t kRandomNameBytes = 6;
// How often to look whether the worker has registered, and whether to stop.
constexpr absl::Duration kWorkerPollTime = absl::Milliseconds(20);

// Between workers that do not come to serve, the pause is 1 s, 3 s, 7 s and so on.
constexpr absl::Duration kFirstRestartPause = absl::Seconds(1);
constexpr absl::Duration kLongestRestartPause = absl::Seconds(30);

absl::Duration NextRestartPause(absl::Duration pause) {
  return std::min(2 * pause + kFirstRestartPause, kLongestRestartPause);
}

absl::StatusOr<sandbox::Process> StartWorker(std::vector<std::string> command,
                                             const std::string& name) {
  command.insert(command.end(), {"--name", name});

  // Whatever it prints goes to the server's log.
  const std::vector<int> descriptors = {STDERR_FILENO, STDERR_FILENO, STDERR_FILENO};
  return sandbox::Process::Start(command, descriptors, sandbox::Environment::kInherited);
}

void StopWorker(sandbox::Process& process, absl::Duration drain_time) {
  process.Signal(SIGTERM);
  process.Wait(absl::Now() + drain_time + limits::kWorkerExitTime);
  process.Signal(SIGKILL);
}

}  // namespace

Supervisor::Supervisor(Dispatcher& dispatcher, std::vector<std::string> command,
                       absl::Duration drain_time)
    : dispatcher_(dispatcher),
      drain_time_(drain_time),
      command_(std::move(command)),
      thread_([this] { Run(); }) {}

void Supervisor::Run() {
  if (!RunWorker()) {
    state_ = State::kGivenUp;
    return;
  }

  absl::Duration pause = absl::ZeroDuration();
  while (!stop_.WaitForNotificationWithTimeout(pause)) {
    const bool served = RunWorker();
    pause = served ? absl::ZeroDuration() : NextRestartPause(pause);
  }
}

bool Supervisor::RunWorker() {
  const std::string name = kLocalWorkerPrefix + RandomHex(kRandomNameBytes);
  absl::StatusOr<sandbox::Process> process = StartWorker(command_, name);
  if (!process.ok()) {
    Log(process.status().message());
    return false;
  }

  std::optional<sandbox::Exit> exit;
  while (!exit && !stop_.HasBeenNotified()) {
    exit = process->Wait(absl::Now() + kWorkerPollTime);
    if (dispatcher_.IsRegistered(name)) state_ = State::kServing;
  }

  const bool still_running = !exit;
  if (still_running) {
    StopWorker(*process, drain_time_);
    dispatcher_.Forget(name, /*died=*/false).IgnoreError();
    return true;
  }

  const bool served = state_ == State::kServing;
  state_ = State::kStarting;

  // One that could not start has said why itself, unless a signal ended it.
  if (served || exit->signal != 0) Log("worker ", name, " ended with ", exit->Describe());

  const absl::Status forgotten = dispatcher_.Forget(name, /*died=*/true);
  if (!forgotten.ok()) Log(forgotten.message());

  // One that was killed as it started says nothing of the next.
  return served || exit->is_from_outside();
}

}  // namespace kernseal
