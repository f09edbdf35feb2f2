#include "sandbox/watch.h"

#include <algorithm>
#include <string>

#include "absl/strings/numbers.h"
#include "absl/time/clock.h"

namespace kernseal::sandbox {
namespace {

// How often the process is looked at. A deadline that is nearer than the second has passed.
constexpr absl::Duration kSlice = absl::Milliseconds(100);
constexpr absl::Duration kResolution = absl::Milliseconds(1);

constexpr size_t kProcFileBytes = 4096;

// 0 if the system does not say.
pid_t PidOf(const Fd& handle) {
  constexpr absl::string_view kLabel = "\nPid:";
  const std::string path = absl::StrCat("/proc/self/fdinfo/", handle.get());
  const std::string text = ReadFile(path, kProcFileBytes).value_or("");

  const size_t label = text.find(kLabel.data());
  if (label == std::string::npos) return 0;

  const size_t start = label + kLabel.size();
  pid_t pid = 0;
  return absl::SimpleAtoi(text.substr(start, text.find('\n', start) - start), &pid) ? pid : 0;
}

absl::Status Late() {
  return absl::DeadlineExceededError("the other process did not answer in time");
}

}  // namespace

Watch::Watch(const Fd& handle) : pid_(PidOf(handle)) {
  clockid_t clock = 0;
  if (pid_ > 0 && clock_getcpuclockid(pid_, &clock) == 0) clock_ = clock;
}

absl::Status Watch::Await(const Attempt& attempt, absl::Time deadline) {
  const bool is_finite = deadline != absl::InfinitePast() && deadline != absl::InfiniteFuture();
  if (!clock_ || !is_finite) {
    while (!attempt(std::min(deadline, absl::Now() + kSlice))) {
      if (absl::Now() >= deadline) return Late();
    }
    return absl::OkStatus();
  }

  absl::Duration stopped;
  do {
    const absl::Time start = absl::Now();
    const absl::Duration used_before = ProcessorTime();
    const absl::Duration slice = std::clamp(deadline + held_ - start, kResolution, kSlice);
    if (attempt(start + slice)) return absl::OkStatus();

    // A slice that took longer than it should shows that this process was held too.
    const State state = ReadState();
    const absl::Duration elapsed = absl::Now() - start;
    const absl::Duration used = ProcessorTime() - used_before;
    const absl::Duration own = state == State::kAsleep ? std::max(slice, used) : used;
    held_ +=
        elapsed - std::clamp(own, absl::ZeroDuration(), std::max(elapsed, absl::ZeroDuration()));

    stopped = state == State::kStopped ? stopped + slice : absl::ZeroDuration();
    if (stopped > limits::kLongestPause) return Disturbed("a child process was paused");
    if (held_ > limits::kLongestStarvation) return Disturbed("a child process was starved");
    if (state != State::kStopped) held_ = std::min(held_, most_forgiven_);
  } while (stopped > absl::ZeroDuration() || absl::Now() + kResolution < deadline + held_);

  return Late();
}

Watch::State Watch::ReadState() const {
  if (!clock_) return State::kAsleep;

  // The state follows the program's name, which is in brackets. See proc(5).
  const std::string text =
      ReadFile(absl::StrCat("/proc/", pid_, "/stat"), kProcFileBytes).value_or("");
  const size_t name_end = text.rfind(") ");
  const char letter = name_end != std::string::npos ? text[name_end + 2] : 'X';

  if (letter == 'S') return State::kAsleep;
  return letter == 'R' || letter == 'D' ? State::kWanting : State::kStopped;
}

absl::Duration Watch::ProcessorTime() const {
  timespec time{};
  if (clock_) clock_gettime(*clock_, &time);
  return absl::DurationFromTimespec(time);
}

}  // namespace kernseal::sandbox
