#include "evaluator/worker/heartbeat.h"

#include <cstdlib>

#include "absl/time/time.h"
#include "base/limits.h"
#include "base/log.h"

namespace kernseal {
namespace {

// Progress costs the store a transaction, so it is sent no more often than this.
constexpr absl::Duration kLeastReportGap = absl::Milliseconds(100);
// After that gap, a renewal waits this long for progress to carry.
constexpr absl::Duration kRenewalWait = absl::Milliseconds(400);

}  // namespace

Heartbeat::Heartbeat(Connection& connection, const std::string& lease,
                     const std::atomic<time_t>& last_active)
    : connection_(connection), last_active_(last_active) {
  request_.set_lease(lease);
  thread_ = std::thread([this] { Run(); });
}

Heartbeat::~Heartbeat() {
  {
    const absl::MutexLock lock(&mutex_);
    ended_ = true;
    changed_ = true;
  }

  thread_.join();
}

void Heartbeat::Report(const std::string& progress) {
  const absl::MutexLock lock(&mutex_);
  request_.set_progress(progress);
  changed_ = true;
}

void Heartbeat::Run() {
  while (!lost_) {
    const std::optional<v1::RenewRequest> request = AwaitNextRequest();
    if (!request) return;

    ExitIfStalled();
    const absl::Status renewed = connection_.Renew(*request);
    lost_ = absl::IsFailedPrecondition(renewed);

    // A pause that only the end cuts short.
    mutex_.LockWhenWithTimeout(absl::Condition(&ended_), kLeastReportGap);
    mutex_.Unlock();
  }
}

std::optional<v1::RenewRequest> Heartbeat::AwaitNextRequest() {
  const absl::MutexLock lock(&mutex_);
  mutex_.AwaitWithTimeout(absl::Condition(&changed_), kRenewalWait);
  changed_ = false;

  if (ended_) return std::nullopt;
  return request_;
}

void Heartbeat::ExitIfStalled() const {
  const absl::Duration still_time = absl::Seconds(std::time(nullptr) - last_active_);
  if (still_time <= limits::kStallTime) return;

  Log("no job has moved for ", absl::FormatDuration(limits::kStallTime),
      "; ending, so that the jobs go to a new worker");
  std::_Exit(1);
}

}  // namespace kernseal
