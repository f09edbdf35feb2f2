#include "server/dispatcher.h"

#include <algorithm>

#include "absl/time/clock.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/text.h"
#include "server/attest/receipt.h"
#include "server/cards.h"

namespace kernseal {
namespace {

constexpr absl::Duration kLeaseWait = absl::Seconds(10);

}  // namespace

absl::StatusOr<v1::RegisterResponse> Dispatcher::Register(const Call& /*call*/,
                                                          const v1::RegisterRequest& request) {
  const v1::Device& device = request.device();
  if (device.emulated() != emulated_) {
    return Unmet(emulated_ ? "this server only emulates, and takes no GPU worker"
                           : "this server has a GPU, and takes no emulating worker");
  }
  if (request.worker().empty()) return Invalid("the worker has no name");
  for (const std::string& text :
       {request.worker(), device.name(), device.uuid(), device.software()}) {
    if (Printable(text, limits::kWorkerTextBytes) != text)
      return Invalid("a worker's names must be printable, in ", limits::kWorkerTextBytes, " bytes");
  }
  RETURN_IF_ERROR(store_.jobs.Register(request, absl::Now()));
  LogEvent("worker joined",
           {{"worker", request.worker()}, {"model", device.name()}, {"uuid", device.uuid()}});
  const std::scoped_lock lock(workers_mutex_);
  if (request.worker().starts_with(kLocalWorkerPrefix)) local_workers_.insert(request.worker());
  return v1::RegisterResponse();
}

bool Dispatcher::IsRegistered(const std::string& worker) {
  const std::scoped_lock lock(workers_mutex_);
  return local_workers_.contains(worker);
}

absl::StatusOr<std::optional<v1::Job>> Dispatcher::LeaseNow(const std::string& worker) {
  const absl::Time now = absl::Now();
  return store_.jobs.Lease(worker, now, now + lease_time_);
}

absl::StatusOr<std::optional<v1::Job>> Dispatcher::LeaseInTurn(const std::string& worker,
                                                               uint64_t version) {
  const std::scoped_lock lock(turn_mutex_);
  if (empty_at_ == version) return std::nullopt;
  ASSIGN_OR_RETURN(std::optional<v1::Job> job, LeaseNow(worker));
  if (!job && !store_.jobs.AnyQueued().value_or(true)) empty_at_ = version;
  return job;
}

absl::StatusOr<v1::LeaseResponse> Dispatcher::Lease(const Call& call,
                                                    const v1::LeaseRequest& request) {
  Signals& signals = store_.database->signals();
  v1::LeaseResponse response;
  std::optional<uint64_t> seen;
  for (const absl::Time deadline = absl::Now() + kLeaseWait; absl::Now() < deadline;) {
    if (draining_) return absl::UnavailableError("the server is stopping");
    const uint64_t version = signals.Version(kJobsTopic);
    ASSIGN_OR_RETURN(std::optional<v1::Job> job, seen && seen != version
                                                     ? LeaseInTurn(request.worker(), version)
                                                     : LeaseNow(request.worker()));
    if (job) {
      *response.mutable_job() = *std::move(job);
      break;
    }
    seen = version;
    RETURN_IF_ERROR(AwaitSignal(signals, kJobsTopic, version, call, draining_));
  }
  return response;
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
  RETURN_IF_ERROR(store_.jobs.Renew(request.lease(),
                                    Printable(request.progress(), limits::kWorkerTextBytes), now,
                                    now + lease_time_));
  return v1::RenewResponse();
}

absl::StatusOr<v1::FinishResponse> Dispatcher::Finish(const Call& /*call*/,
                                                      const v1::FinishRequest& request) {
  const v1::Verdict& measurement = request.measurement();
  if (measurement.outcome() == v1::OUTCOME_UNSPECIFIED ||
      !v1::Outcome_IsValid(measurement.outcome()))
    return Invalid("the measurement has no outcome");
  if (measurement.outcome() == v1::SCORED && (emulated_ || measurement.device().emulated()))
    return Invalid("emulation cannot score");
  const absl::Duration held =
      std::clamp(absl::Seconds(request.device_seconds()), absl::Milliseconds(1), absl::Hours(1));
  ASSIGN_OR_RETURN(const std::string id,
                   store_.jobs.Finish(request.lease(), measurement, held, absl::Now()));
  // The measurement is kept now, so Maintain makes up for a failure.
  SignIfMeasured(id).IgnoreError();
  return v1::FinishResponse();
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
    const std::scoped_lock lock(workers_mutex_);
    local_workers_.erase(worker);
  }
  RETURN_IF_ERROR(died ? store_.jobs.Forget(worker) : store_.jobs.Leave(worker, ""));
  return SignAllMeasured();
}

absl::Status Dispatcher::Maintain(absl::Time now) {
  absl::Status status = now - reachable_since_ >= lease_time_ ? store_.jobs.Expire(now, lease_time_)
                                                              : absl::OkStatus();
  if (status.ok()) status = SignAllMeasured();
  reachable_since_ = status.ok() ? std::min(reachable_since_, now) : absl::InfiniteFuture();
  return status;
}

absl::Status Dispatcher::SignAllMeasured() {
  ASSIGN_OR_RETURN(const std::vector<std::string> ids, store_.evaluations.WithEndedJobs());
  absl::Status status;
  for (const std::string& id : ids) status.Update(SignIfMeasured(id));
  return status;
}

// Two servers may both get here. Only the receipt that reaches the store first is kept, and no
// other leaves its process.
absl::Status Dispatcher::SignIfMeasured(const std::string& id) {
  ASSIGN_OR_RETURN(const std::optional<Measured> measured, store_.evaluations.GetMeasured(id));
  if (!measured) return absl::OkStatus();
  const absl::Time now = absl::Now();
  const v1::Verdict verdict = Conclude(*measured, now);
  ASSIGN_OR_RETURN(const std::string receipt, SignReceipt(key_, measured->submission, verdict));
  ASSIGN_OR_RETURN(const bool kept, store_.evaluations.Finalise(verdict, receipt, now));
  if (!kept) return absl::OkStatus();
  metrics_.CountVerdict(verdict, measured->jobs[0].leased - measured->created,
                        now - measured->created);
  LogEvent("verdict", {{"evaluation", id},
                       {"submitter", verdict.submitter()},
                       {"problem", verdict.problem()},
                       {"outcome", v1::Outcome_Name(verdict.outcome())}});
  return absl::OkStatus();
}

}  // namespace kernseal
