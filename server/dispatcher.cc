#include "server/dispatcher.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/time/clock.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/text.h"
#include "server/attest/receipt.h"
#include "server/cards.h"
#include "server/equipment.h"

namespace kernseal {
namespace {

absl::Status CheckRegistration(const v1::RegisterRequest& request, bool emulated) {
  const v1::Device& device = request.device();
  if (emulated && !device.emulated()) {
    return Unmet("this server only emulates, and takes no GPU worker");
  }
  if (!emulated && device.emulated()) {
    return Unmet("this server has a GPU, and takes no emulating worker");
  }

  if (request.worker().empty()) return Invalid("the worker has no name");

  const std::string names[] = {request.worker(), device.name(), device.uuid(), device.software()};
  for (const std::string& name : names) {
    if (Printable(name, limits::kWorkerTextBytes) != name) {
      return Invalid("a worker's names must be printable, in ", limits::kWorkerTextBytes, " bytes");
    }
  }
  return absl::OkStatus();
}

absl::Status CheckMeasurement(const v1::Verdict& measurement, bool server_emulates) {
  const v1::Outcome outcome = measurement.outcome();
  if (outcome == v1::OUTCOME_UNSPECIFIED || !v1::Outcome_IsValid(outcome)) {
    return Invalid("the measurement has no outcome");
  }

  const bool emulated = server_emulates || measurement.device().emulated();
  if (outcome == v1::SCORED && emulated) return Invalid("emulation cannot score");
  return absl::OkStatus();
}

}  // namespace

// Workers

absl::StatusOr<v1::RegisterResponse> Dispatcher::Register(const Call& /*call*/,
                                                          const v1::RegisterRequest& request) {
  RETURN_IF_ERROR(CheckRegistration(request, emulated_));
  RETURN_IF_ERROR(store_.jobs.Register(request, absl::Now(), EquipmentOf(request)));

  const std::string& worker = request.worker();
  const v1::Device& device = request.device();
  LogEvent("worker joined",
           {{"worker", worker}, {"model", device.name()}, {"uuid", device.uuid()}});

  const std::scoped_lock lock(local_workers_mutex_);
  if (worker.starts_with(kLocalWorkerPrefix)) local_workers_.insert(worker);
  return v1::RegisterResponse();
}

bool Dispatcher::IsRegistered(const std::string& worker) {
  const std::scoped_lock lock(local_workers_mutex_);
  return local_workers_.contains(worker);
}

absl::StatusOr<v1::LeaveResponse> Dispatcher::Leave(const Call& /*call*/,
                                                    const v1::LeaveRequest& request) {
  const std::string failure = Printable(request.failure(), limits::kWorkerTextBytes);
  RETURN_IF_ERROR(store_.jobs.Leave(request.worker(), failure));

  LogEvent("worker left", {{"worker", request.worker()}, {"failure", failure}});
  return v1::LeaveResponse();
}

absl::Status Dispatcher::Forget(const std::string& worker, bool died) {
  {
    const std::scoped_lock lock(local_workers_mutex_);
    local_workers_.erase(worker);
  }

  if (died) {
    RETURN_IF_ERROR(store_.jobs.Forget(worker));
  } else {
    RETURN_IF_ERROR(store_.jobs.Leave(worker, /*failure=*/""));
  }

  // A job that has lost too many workers has now ended.
  return SignAllMeasured();
}

// Jobs

absl::StatusOr<v1::LeaseResponse> Dispatcher::Lease(const Call& call,
                                                    const v1::LeaseRequest& request) {
  const std::string& worker = request.worker();
  Signals& signals = store_.database->signals();
  const absl::Time deadline = absl::Now() + limits::kLeaseWaitTime;

  v1::LeaseResponse response;
  std::optional<uint64_t> seen;
  while (absl::Now() < deadline) {
    if (draining_) return absl::UnavailableError("the server is stopping");

    const uint64_t version = signals.Version(kJobsTopic);
    const bool signalled = seen.has_value() && seen != version;
    ASSIGN_OR_RETURN(std::optional<v1::Job> job,
                     signalled ? LeaseAfterSignal(worker, version) : LeaseNow(worker));
    if (job) {
      *response.mutable_job() = *std::move(job);
      break;
    }

    seen = version;
    RETURN_IF_ERROR(AwaitSignal(signals, kJobsTopic, version, call, draining_));
  }
  return response;
}

absl::StatusOr<std::optional<v1::Job>> Dispatcher::LeaseNow(const std::string& worker) {
  const absl::Time now = absl::Now();
  return store_.jobs.Lease(worker, now, now + lease_time_);
}

absl::StatusOr<std::optional<v1::Job>> Dispatcher::LeaseAfterSignal(const std::string& worker,
                                                                    uint64_t version) {
  const std::scoped_lock lock(after_signal_mutex_);
  if (empty_at_version_ == version) return std::nullopt;

  ASSIGN_OR_RETURN(std::optional<v1::Job> job, LeaseNow(worker));
  if (!job) {
    // There may be a job that only another worker can do.
    const bool any_queued = store_.jobs.AnyQueued().value_or(true);
    if (!any_queued) empty_at_version_ = version;
  }
  return job;
}

absl::StatusOr<v1::GetPackResponse> Dispatcher::GetPack(const Call& /*call*/,
                                                        const v1::GetPackRequest& request) {
  ASSIGN_OR_RETURN(const Pack pack, problems_.PinnedPack(request.problem(), request.digest()));

  v1::GetPackResponse response;
  response.mutable_files()->insert(pack.begin(), pack.end());
  return response;
}

absl::StatusOr<v1::RenewResponse> Dispatcher::Renew(const Call& /*call*/,
                                                    const v1::RenewRequest& request) {
  const absl::Time now = absl::Now();
  const std::string progress = Printable(request.progress(), limits::kWorkerTextBytes);
  RETURN_IF_ERROR(store_.jobs.Renew(request.lease(), progress, now, now + lease_time_));
  return v1::RenewResponse();
}

absl::StatusOr<v1::FinishResponse> Dispatcher::Finish(const Call& /*call*/,
                                                      const v1::FinishRequest& request) {
  v1::Verdict measurement = request.measurement();
  RETURN_IF_ERROR(CheckMeasurement(measurement, emulated_));

  if (!request.pack().empty()) {
    const Pack pack(request.pack().begin(), request.pack().end());
    const absl::Status kept = problems_.KeepBrought(measurement.problem(), pack);

    // Any other failure is the store's, and the worker tries again.
    if (!absl::IsInvalidArgument(kept) && !absl::IsFailedPrecondition(kept)) RETURN_IF_ERROR(kept);
    if (!kept.ok()) {
      measurement.set_outcome(v1::INVALID_PLAN);
      measurement.mutable_feedback()->set_message(Printable(kept.message()));
    }
  }

  const absl::Duration reported_time = absl::Seconds(request.device_seconds());
  const absl::Duration device_time =
      std::clamp(reported_time, limits::kLeastDeviceTime, limits::kMostDeviceTime);
  ASSIGN_OR_RETURN(const std::string id,
                   store_.jobs.Finish(request.lease(), measurement, device_time, absl::Now()));

  // The measurement is kept now, so Maintain makes up for a failure.
  SignIfMeasured(id).IgnoreError();
  return v1::FinishResponse();
}

absl::Status Dispatcher::Maintain(absl::Time now) {
  absl::Status status;
  const bool workers_could_renew = now - reachable_since_ >= lease_time_;
  if (workers_could_renew) status = store_.jobs.Expire(now, lease_time_);
  if (status.ok()) status = SignAllMeasured();

  reachable_since_ = status.ok() ? std::min(reachable_since_, now) : absl::InfiniteFuture();
  return status;
}

// Signing

absl::Status Dispatcher::SignAllMeasured() {
  ASSIGN_OR_RETURN(const std::vector<std::string> ids, store_.evaluations.WithEndedJobs());

  absl::Status status;
  for (const std::string& id : ids) status.Update(SignIfMeasured(id));
  return status;
}

absl::Status Dispatcher::SignIfMeasured(const std::string& id) {
  ASSIGN_OR_RETURN(const std::optional<Measured> measured, store_.evaluations.GetMeasured(id));
  if (!measured) return absl::OkStatus();

  const absl::Time now = absl::Now();
  const v1::Verdict verdict = Conclude(*measured, now);
  ASSIGN_OR_RETURN(const std::string receipt, SignReceipt(key_, measured->submission, verdict));

  // Two servers may both get here. Only the receipt that reaches the store first is kept, and no
  // other leaves its process.
  ASSIGN_OR_RETURN(const bool kept, store_.evaluations.Finalise(verdict, receipt, now));
  if (!kept) return absl::OkStatus();

  const absl::Duration queued_time = measured->jobs[0].leased - measured->created;
  const absl::Duration total_time = now - measured->created;
  metrics_.CountVerdict(verdict, queued_time, total_time);

  LogEvent("verdict", {{"evaluation", id},
                       {"submitter", verdict.submitter()},
                       {"problem", verdict.problem()},
                       {"outcome", v1::Outcome_Name(verdict.outcome())}});
  return absl::OkStatus();
}

}  // namespace kernseal
