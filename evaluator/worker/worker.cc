#include "evaluator/worker/worker.h"

#include <algorithm>
#include <future>
#include <thread>
#include <vector>

#include "absl/time/clock.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/text.h"
#include "evaluator/problem/interface.h"
#include "evaluator/worker/heartbeat.h"
#include "proto/values.h"

namespace kernseal {
namespace {

// A lane tests the device before it asks for a job, if the last test is older than this.
constexpr absl::Duration kSelfTestInterval = absl::Minutes(1);
// Likewise for a tool that the worker lacks.
constexpr absl::Duration kToolsInterval = absl::Seconds(10);
// After a call that failed.
constexpr absl::Duration kRetryPause = absl::Milliseconds(500);
// How much of an internal error's message goes to the log.
constexpr size_t kLoggedErrorBytes = 500;

size_t CountLanes() {
  // An extension's compilers run side by side.
  constexpr unsigned kCoresForEachLane = 3;
  const unsigned affordable = std::thread::hardware_concurrency() / kCoresForEachLane;
  return std::clamp(affordable, limits::kLeastWorkerLanes, limits::kMostWorkerLanes);
}

// Whether the same call may succeed later.
bool IsTransient(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status) ||
         absl::IsCancelled(status) || absl::IsUnknown(status);
}

void LogInternalError(const v1::Job& job, const v1::Verdict& measurement) {
  const std::string text = Printable(measurement.feedback().message(), kLoggedErrorBytes);
  LogEvent("internal error", {{"problem", job.submission().problem()}, {"text", text}});
}

}  // namespace

absl::Status Worker::Run() {
  const absl::Status registered = Register();
  if (!registered.ok()) return abort_.HasBeenNotified() ? absl::OkStatus() : registered;

  // Once one lane has ended, the others end after their present jobs.
  const auto run_lane = [this] {
    absl::Status lane_result = RunLane();
    if (!lane_result.ok() || !found_new_tools_) connection_.StopLeasing();
    return lane_result;
  };
  std::vector<std::future<absl::Status>> lanes(CountLanes());
  for (auto& lane : lanes) lane = std::async(std::launch::async, run_lane);

  absl::Status result;
  for (auto& lane : lanes) result.Update(lane.get());

  Leave(result);
  return result;
}

absl::Status Worker::Register() const {
  v1::RegisterRequest request;
  request.set_worker(name_);
  *request.mutable_device() = evaluator_.info().description;

  request.set_memory_bytes(evaluator_.info().target.memory_bytes());
  request.add_features("format-2");
  request.add_features("libraries");
  request.add_features("compile-only");
  request.add_features("tuning");
  request.add_features("old-settings");
  if (tools_.has_pytorch) request.add_features("pytorch");
  if (tools_.has_triton) request.add_features("triton");
  for (const std::string& name : tools_.MissingLanguages()) request.add_missing_languages(name);

  const Capabilities& capabilities = evaluator_.info().capabilities;
  request.set_bytes_rate(std::max(capabilities.read_bytes, capabilities.copy_bytes));
  auto& flops_rates = *request.mutable_flops_rates();
  for (size_t unit = 0; unit < capabilities.unit_flops.size(); ++unit) {
    flops_rates[kPrecisionNames[unit]] = capabilities.unit_flops[unit];
  }

  return CallWithRetries([&] { return connection_.Register(request); });
}

void Worker::Leave(const absl::Status& result) const {
  v1::LeaveRequest request;
  request.set_worker(name_);
  if (!evaluator_.healthy()) {
    request.set_failure(result.ok() ? "it failed its self-test" : Printable(result.message()));
  }

  // If the server misses this, the leases run out instead.
  connection_.Leave(request).IgnoreError();
}

absl::Status Worker::RunLane() {
  v1::LeaseRequest request;
  request.set_worker(name_);

  while (!LookForNewTools()) {
    const absl::Duration since_test = absl::Seconds(std::time(nullptr) - last_self_test_);
    if (!evaluator_.healthy() || since_test > kSelfTestInterval) RETURN_IF_ERROR(TestDevice());

    int registrations = registrations_;
    const absl::StatusOr<v1::LeaseResponse> response = connection_.Lease(request);
    health_.NoteAnswer(response.ok());
    if (response.ok()) {
      if (response->has_job()) RETURN_IF_ERROR(Perform(response->job()));
      continue;
    }

    const absl::Status& failure = response.status();
    if (absl::IsCancelled(failure)) return absl::OkStatus();
    if (absl::IsUnauthenticated(failure) || absl::IsPermissionDenied(failure)) return failure;

    // Of the lanes that find the worker forgotten, only one gets to raise the count.
    const bool forgotten = absl::IsNotFound(failure);
    const bool must_register =
        forgotten && registrations_.compare_exchange_strong(registrations, registrations + 1);
    if (must_register) {
      RETURN_IF_ERROR(TestDevice());
      RETURN_IF_ERROR(Register());
    } else {
      abort_.WaitForNotificationWithTimeout(kRetryPause);
    }
  }
  return absl::OkStatus();
}

bool Worker::LookForNewTools() {
  const time_t now = std::time(nullptr);
  time_t last = last_look_for_tools_;
  const bool is_due = !tools_.HasAll() && absl::Seconds(std::abs(now - last)) >= kToolsInterval;

  // Of the lanes that find it due, only one gets to set the time.
  if (is_due && last_look_for_tools_.compare_exchange_strong(last, now)) {
    if (find_tools_().HasMoreThan(tools_)) found_new_tools_ = true;
  }
  return found_new_tools_;
}

absl::Status Worker::TestDevice() {
  last_self_test_ = std::time(nullptr);
  return WithContext(evaluator_.SelfTest(), "the device failed its self-test");
}

absl::Status Worker::Perform(const v1::Job& job) {
  NoteActivity();
  Heartbeat heartbeat(connection_, job.lease(), last_active_);
  double device_seconds = 0;

  Control control;
  control.thorough = job.thorough();
  control.progress = [&](const std::string& text) { heartbeat.Report(text); };
  control.held_device = [&](absl::Duration time) { device_seconds += absl::ToDoubleSeconds(time); };
  control.cancelled = [&] {
    // The judge asks before every turn.
    NoteActivity();
    return heartbeat.lost() || abort_.HasBeenNotified();
  };

  v1::FinishRequest request;
  v1::Verdict measurement =
      job.submission().has_source() ? Import(job, control, request) : Measure(job, control);

  // An evaluation that was cancelled ends so too, and has nothing to report.
  const bool internal_error = measurement.outcome() == v1::INTERNAL_ERROR;
  if (internal_error && control.cancelled()) return absl::OkStatus();
  if (internal_error) LogInternalError(job, measurement);

  // A job that met a broken device gets another worker, whatever it seemed to do there.
  const bool inconclusive = measurement.outcome() == v1::INCONCLUSIVE;
  if (internal_error || inconclusive || !evaluator_.healthy()) RETURN_IF_ERROR(TestDevice());

  request.set_lease(job.lease());
  request.set_device_seconds(device_seconds);
  *request.mutable_measurement() = std::move(measurement);
  SendMeasurement(request);
  return absl::OkStatus();
}

v1::Verdict Worker::Measure(const v1::Job& job, const Control& control) {
  const absl::StatusOr<ProblemPointer> problem = GetProblem(job);
  if (problem.ok()) return evaluator_.Evaluate(**problem, job.submission(), control);

  v1::Verdict measurement;
  measurement.set_outcome(v1::INTERNAL_ERROR);
  *measurement.mutable_device() = evaluator_.info().description;
  measurement.mutable_feedback()->set_message(Message(problem.status()));
  return measurement;
}

v1::Verdict Worker::Import(const v1::Job& job, const Control& control, v1::FinishRequest& request) {
  const auto report = [&](const std::string& step, double /*share*/) {
    NoteActivity();
    control.progress(step);
  };
  const v1::Submission& submission = job.submission();
  const absl::StatusOr<Pack> pack =
      brought_.Import(submission.source(), submission.problem(), report);

  v1::Verdict measurement;
  measurement.set_problem(submission.problem());
  *measurement.mutable_device() = evaluator_.info().description;
  if (pack.ok()) {
    measurement.set_outcome(v1::CHECKED);
    request.mutable_pack()->insert(pack->begin(), pack->end());
    return measurement;
  }

  const bool is_refused = absl::IsInvalidArgument(pack.status());
  measurement.set_outcome(is_refused ? v1::INVALID_PLAN : v1::INTERNAL_ERROR);
  measurement.mutable_feedback()->set_message(Printable(pack.status().message()));
  return measurement;
}

void Worker::SendMeasurement(const v1::FinishRequest& request) {
  const absl::Time deadline = absl::Now() + limits::kFullStoreWait;
  const auto finish = [&]() -> absl::Status {
    NoteActivity();
    absl::Status status = connection_.Finish(request);

    // For a while, a full store is waited out like one that is down.
    const bool store_full = absl::IsResourceExhausted(status);
    if (store_full && absl::Now() < deadline) return absl::UnavailableError(status.message());
    return status;
  };
  const absl::Status finished = CallWithRetries(finish);

  // Without its lease, the job is another worker's, or nobody wants it.
  const bool lease_lost = absl::IsFailedPrecondition(finished);
  if (!finished.ok() && !lease_lost) Log("a measurement is lost: ", finished.message());
}

absl::StatusOr<Worker::ProblemPointer> Worker::GetProblem(const v1::Job& job) {
  const v1::Submission& submission = job.submission();
  if (submission.has_interface()) {
    ASSIGN_OR_RETURN(Problem unnamed, ProblemOf(submission.interface()));
    return std::make_shared<Problem>(std::move(unnamed));
  }

  const std::string& name = submission.problem();
  const std::string& digest = job.problem_digest();

  // Held during the fetch too, so that two lanes do not both fetch one pack.
  const std::scoped_lock lock(problems_mutex_);
  const auto cached = problems_.find({name, digest});
  if (cached != problems_.end()) return cached->second;

  ASSIGN_OR_RETURN(ProblemPointer problem, FetchProblem(name, digest));
  if (problems_.size() == limits::kCachedProblems) problems_.clear();
  problems_[{name, digest}] = problem;
  return problem;
}

absl::StatusOr<Worker::ProblemPointer> Worker::FetchProblem(const std::string& name,
                                                            const std::string& digest) const {
  v1::GetPackRequest request;
  request.set_problem(name);
  request.set_digest(digest);

  v1::GetPackResponse response;
  const auto get_pack = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(response, connection_.GetPack(request));
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(CallWithRetries(get_pack));

  Pack pack(response.files().begin(), response.files().end());
  absl::StatusOr<Problem> problem = ParseProblem(name, std::move(pack));
  if (!problem.ok() || problem->digest != digest) {
    return Internal("this worker reads the pack otherwise than the server");
  }
  return std::make_shared<Problem>(*std::move(problem));
}

absl::Status Worker::CallWithRetries(const std::function<absl::Status()>& call) const {
  absl::Status status = call();
  health_.NoteAnswer(!IsTransient(status));
  if (IsTransient(status)) Log("waiting for the server: ", status.message());

  while (IsTransient(status)) {
    const bool aborted = abort_.WaitForNotificationWithTimeout(kRetryPause);
    if (aborted) break;
    status = call();
    health_.NoteAnswer(!IsTransient(status));
  }
  return status;
}

}  // namespace kernseal
