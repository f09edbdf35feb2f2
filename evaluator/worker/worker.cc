#include "evaluator/worker/worker.h"

#include <future>
#include <thread>

#include "absl/synchronization/mutex.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/text.h"
#include "evaluator/problem/interface.h"
#include "proto/values.h"

namespace kernseal {
namespace {

constexpr absl::Duration kRenewal = absl::Milliseconds(400);
// Progress costs the store a transaction, so it is sent no more often than this.
constexpr absl::Duration kReportGap = absl::Milliseconds(100);
constexpr absl::Duration kIdleTestGap = absl::Minutes(1);
constexpr absl::Duration kFullStoreWait = absl::Minutes(10);
// Longer than any limit on a submission. Only a call that is stuck in the driver takes this long.
constexpr absl::Duration kStall = absl::Minutes(20);
constexpr absl::Duration kRetry = absl::Milliseconds(500);

bool IsPassing(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status) ||
         absl::IsCancelled(status) || absl::IsUnknown(status);
}

// Renews a lease and reports progress, off the judge's thread.
class Heartbeat {
 public:
  Heartbeat(Connection& connection, const std::string& lease,
            const std::atomic<time_t>& last_active)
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
        Log("no job has moved for ", absl::FormatDuration(kStall),
            "; ending, so that the jobs go to a new worker");
        std::_Exit(1);
      }
      lost_ = absl::IsFailedPrecondition(connection_.Renew(request));
      mutex_.LockWhenWithTimeout(absl::Condition(&ended_), kReportGap);
      mutex_.Unlock();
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

absl::Status Worker::Persist(const std::function<absl::Status()>& call) const {
  absl::Status status = call();
  if (IsPassing(status)) Log("waiting for the server: ", status.message());
  while (IsPassing(status) && !abort_.WaitForNotificationWithTimeout(kRetry)) status = call();
  return status;
}

absl::Status Worker::Register() const {
  const Capabilities& capabilities = evaluator_.info().capabilities;
  v1::RegisterRequest request;
  request.set_worker(name_);
  *request.mutable_device() = evaluator_.info().description;
  request.set_bytes_rate(std::max(capabilities.read_bytes, capabilities.copy_bytes));
  for (size_t i = 0; i < capabilities.unit_flops.size(); ++i)
    (*request.mutable_flops_rates())[kPrecisionNames[i]] = capabilities.unit_flops[i];
  return Persist([&] { return connection_.Register(request); });
}

absl::Status Worker::Run() {
  absl::Status status = Register();
  if (!status.ok()) return abort_.HasBeenNotified() ? absl::OkStatus() : status;
  std::vector<std::future<absl::Status>> lanes(kWorkerLanes);
  for (auto& lane : lanes) {
    lane = std::async(std::launch::async, [this] {
      absl::Status result = RunLane();
      connection_.StopLeasing();
      return result;
    });
  }
  for (auto& lane : lanes) status.Update(lane.get());
  v1::LeaveRequest request;
  request.set_worker(name_);
  if (!evaluator_.healthy())
    request.set_failure(status.ok() ? "it failed its self-test" : Printable(status.message()));
  connection_.Leave(request).IgnoreError();
  return status;
}

absl::Status Worker::TestDevice() {
  last_test_ = std::time(nullptr);
  return WithContext(evaluator_.SelfTest(), "the device failed its self-test");
}

absl::Status Worker::RunLane() {
  v1::LeaseRequest request;
  request.set_worker(name_);
  for (;;) {
    if (!evaluator_.healthy() || absl::Seconds(std::time(nullptr) - last_test_) > kIdleTestGap)
      RETURN_IF_ERROR(TestDevice());
    int registrations = registrations_;
    const absl::StatusOr<v1::LeaseResponse> response = connection_.Lease(request);
    const absl::Status& status = response.status();
    if (absl::IsCancelled(status)) return absl::OkStatus();
    if (absl::IsUnauthenticated(status) || absl::IsPermissionDenied(status)) return status;
    if (absl::IsNotFound(status) &&
        registrations_.compare_exchange_strong(registrations, registrations + 1)) {
      RETURN_IF_ERROR(TestDevice());
      RETURN_IF_ERROR(Register());
    } else if (!status.ok()) {
      abort_.WaitForNotificationWithTimeout(kRetry);
    } else if (response->has_job()) {
      RETURN_IF_ERROR(Perform(response->job()));
    }
  }
}

absl::StatusOr<std::shared_ptr<const Problem>> Worker::ProblemOf(const v1::Job& job) {
  if (job.submission().has_interface()) {
    ASSIGN_OR_RETURN(Problem problem, kernseal::ProblemOf(job.submission().interface()));
    return std::make_shared<Problem>(std::move(problem));
  }
  const std::string& name = job.submission().problem();
  const std::scoped_lock lock(problems_mutex_);
  if (const auto known = problems_.find({name, job.problem_digest()}); known != problems_.end())
    return known->second;
  v1::GetPackRequest request;
  request.set_problem(name);
  request.set_digest(job.problem_digest());
  absl::StatusOr<v1::GetPackResponse> pack;
  RETURN_IF_ERROR(Persist([&] { return (pack = connection_.GetPack(request)).status(); }));
  absl::StatusOr<Problem> problem =
      ParseProblem(name, {pack->files().begin(), pack->files().end()});
  if (!problem.ok() || problem->digest != job.problem_digest())
    return Internal("this worker reads the pack otherwise than the server");
  if (problems_.size() == limits::kCachedProblems) problems_.clear();
  return problems_[{name, job.problem_digest()}] = std::make_shared<Problem>(*std::move(problem));
}

absl::Status Worker::Perform(const v1::Job& job) {
  last_active_ = std::time(nullptr);
  Heartbeat heartbeat(connection_, job.lease(), last_active_);
  v1::FinishRequest request;
  request.set_lease(job.lease());
  const Control control{
      .progress = [&](const std::string& text) { heartbeat.Report(text); },
      .cancelled =
          [&] {
            last_active_ = std::time(nullptr);  // The judge asks before every turn.
            return heartbeat.lost() || abort_.HasBeenNotified();
          },
      .held_device =
          [&](absl::Duration time) {
            request.set_device_seconds(request.device_seconds() + absl::ToDoubleSeconds(time));
          },
      .thorough = job.thorough()};
  v1::Verdict& measurement = *request.mutable_measurement();
  if (const auto problem = ProblemOf(job); problem.ok()) {
    measurement = evaluator_.Evaluate(**problem, job.submission(), control);
  } else {
    measurement.set_outcome(v1::INTERNAL_ERROR);
    *measurement.mutable_device() = evaluator_.info().description;
    measurement.mutable_feedback()->set_message(Message(problem.status()));
  }
  if (measurement.outcome() == v1::INTERNAL_ERROR && control.cancelled()) return absl::OkStatus();
  if (measurement.outcome() == v1::INTERNAL_ERROR)
    LogEvent("internal error", {{"problem", job.submission().problem()},
                                {"text", Printable(measurement.feedback().message(), 500)}});
  // A job that met a broken device gets another worker, whatever it seemed to do there.
  if (measurement.outcome() == v1::INTERNAL_ERROR || measurement.outcome() == v1::INCONCLUSIVE ||
      !evaluator_.healthy())
    RETURN_IF_ERROR(TestDevice());
  const absl::Time deadline = absl::Now() + kFullStoreWait;
  const absl::Status finished = Persist([&] {
    last_active_ = std::time(nullptr);
    const absl::Status status = connection_.Finish(request);
    return absl::IsResourceExhausted(status) && absl::Now() < deadline
               ? absl::UnavailableError(status.message())
               : status;
  });
  if (!finished.ok() && !absl::IsFailedPrecondition(finished))
    Log("a measurement is lost: ", finished.message());
  return absl::OkStatus();
}

}  // namespace kernseal
