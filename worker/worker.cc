#include "worker/worker.h"

#include <future>
#include <thread>

#include "absl/synchronization/mutex.h"
#include "base/log.h"
#include "evaluator/problem/interface.h"

namespace kernseal {
namespace {

// Jobs held at once, so that some compile while one has the device.
constexpr int kLanes = 3;
constexpr absl::Duration kRenewal = absl::Milliseconds(250);
// Longer than any limit on a submission. Only a call that is stuck in the driver takes this long.
constexpr absl::Duration kStall = absl::Minutes(20);
constexpr absl::Duration kRetry = absl::Seconds(1);

bool IsPassing(const absl::Status& status) { return absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status); }

// Renews a lease and reports progress, off the judge's thread.
class Heartbeat {
 public:
  Heartbeat(Connection& connection, const std::string& lease, const std::atomic<time_t>& last_active)
      : connection_(connection), last_active_(last_active) {
    request_.set_lease(lease);
    thread_ = std::thread([this] { Run(); });
  }
  ~Heartbeat() {
    Signal([this] { ended_ = true; });
    thread_.join();
  }

  void Report(const std::string& progress) {
    Signal([&] { request_.set_progress(progress); });
  }
  bool lost() const { return lost_; }

 private:
  void Signal(const std::function<void()>& change) {
    const absl::MutexLock lock(&mutex_);
    change();
    changed_ = true;
  }

  void Run() {
    while (!lost_) {
      mutex_.LockWhenWithTimeout(absl::Condition(&changed_), kRenewal);
      const v1::RenewRequest request = request_;
      const bool ended = ended_;
      changed_ = false;
      mutex_.Unlock();
      if (ended) return;
      if (absl::Seconds(std::time(nullptr) - last_active_) > kStall) {
        Log("no job has moved for ", absl::FormatDuration(kStall), "; ending, so that the jobs go to a new worker");
        std::_Exit(1);
      }
      lost_ = absl::IsFailedPrecondition(connection_.Renew(request));
    }
  }

  Connection& connection_;
  const std::atomic<time_t>& last_active_;
  absl::Mutex mutex_;
  v1::RenewRequest request_;
  bool changed_ = false;
  bool ended_ = false;
  std::atomic<bool> lost_ = false;
  std::thread thread_;
};

}  // namespace

absl::Status Worker::Run() {
  v1::RegisterRequest request;
  request.set_worker(name_);
  *request.mutable_device() = evaluator_.info().description;
  absl::Status status = connection_.Register(request);
  if (IsPassing(status)) Log("waiting for the server: ", status.message());
  while (IsPassing(status)) {
    if (stop_.WaitForNotificationWithTimeout(kRetry)) return absl::OkStatus();
    status = connection_.Register(request);
  }
  RETURN_IF_ERROR(status);
  std::vector<std::future<absl::Status>> lanes(kLanes);
  for (auto& lane : lanes) {
    lane = std::async(std::launch::async, [this] {
      absl::Status result = RunLane();
      connection_.StopLeasing();
      return result;
    });
  }
  for (auto& lane : lanes) status.Update(lane.get());
  return status;
}

absl::Status Worker::RunLane() {
  v1::LeaseRequest request;
  request.set_worker(name_);
  while (evaluator_.healthy()) {
    const absl::StatusOr<v1::LeaseResponse> response = connection_.Lease(request);
    if (absl::IsCancelled(response.status())) return absl::OkStatus();
    if (absl::IsUnauthenticated(response.status()) || absl::IsFailedPrecondition(response.status()))
      return response.status();
    if (!response.ok()) {
      stop_.WaitForNotificationWithTimeout(kRetry);
    } else if (response->has_job()) {
      Perform(response->job());
    }
  }
  return Internal("the judge's context on the GPU is broken");
}

absl::StatusOr<std::shared_ptr<const Problem>> Worker::ProblemOf(const v1::Job& job) {
  if (job.submission().has_interface()) {
    ASSIGN_OR_RETURN(Problem problem, kernseal::ProblemOf(job.submission().interface()));
    return std::make_shared<Problem>(std::move(problem));
  }
  const std::string& name = job.submission().problem();
  const std::scoped_lock lock(problems_mutex_);
  std::shared_ptr<const Problem>& known = problems_[name];
  if (known != nullptr && known->digest == job.problem_digest()) return known;
  v1::GetPackRequest request;
  request.set_problem(name);
  ASSIGN_OR_RETURN(const v1::GetPackResponse pack, connection_.GetPack(request));
  absl::StatusOr<Problem> problem = ParseProblem(name, {pack.files().begin(), pack.files().end()});
  if (!problem.ok() || problem->digest != job.problem_digest())
    return Internal("this worker reads the pack otherwise than the server");
  return known = std::make_shared<Problem>(*std::move(problem));
}

void Worker::Perform(const v1::Job& job) {
  last_active_ = std::time(nullptr);
  Heartbeat heartbeat(connection_, job.lease(), last_active_);
  const auto cancelled = [&] {
    last_active_ = std::time(nullptr);  // The judge asks before every turn.
    return heartbeat.lost() || stop_.HasBeenNotified();
  };
  const Control control{[&](const std::string& text) { heartbeat.Report(text); }, cancelled};
  v1::FinishRequest request;
  request.set_lease(job.lease());
  v1::Verdict& measurement = *request.mutable_measurement();
  if (const auto problem = ProblemOf(job); problem.ok()) {
    measurement = evaluator_.Evaluate(**problem, job.submission(), control);
  } else {
    measurement.set_outcome(v1::INTERNAL_ERROR);
    *measurement.mutable_device() = evaluator_.info().description;
    measurement.mutable_feedback()->set_message(Message(problem.status()));
  }
  // A job that met a broken device gets another worker.
  if (measurement.outcome() == v1::INTERNAL_ERROR && (control.cancelled() || !evaluator_.healthy())) return;
  if (measurement.outcome() == v1::INTERNAL_ERROR) Log("internal error: ", measurement.feedback().message());
  while (IsPassing(connection_.Finish(request)) && !stop_.WaitForNotificationWithTimeout(kRetry)) {
  }
}

}  // namespace kernseal
