#include "server/coordinator.h"

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "attest/receipt.h"
#include "base/text.h"
#include "evaluator/problem/admission_file.h"
#include "evaluator/problem/submission.h"

namespace kernseal {
namespace {

constexpr absl::Duration kLeaseTime = absl::Seconds(30);
constexpr absl::Duration kLeaseWait = absl::Seconds(10);
// Changes wake a waiting call at once. This is only how soon it notices that its caller has gone.
constexpr absl::Duration kPatience = absl::Milliseconds(100);
constexpr int kMaxAttempts = 3;
constexpr size_t kMaxRequestIdBytes = 128;
// Every caller on loopback is the same submitter.
constexpr char kSubmitter[] = "local";

absl::StatusOr<int> PageSize(int requested) {
  if (requested < 0) return Invalid("page_size is negative");
  return requested == 0 ? 50 : std::min(requested, 1000);
}

// A token holds a position, and the kind of list that it is for.
std::string ToToken(const std::string& list, const std::string& position) {
  return absl::WebSafeBase64Escape(list + "\n" + position);
}

absl::StatusOr<std::string> FromToken(const std::string& list, const std::string& token) {
  std::string text;
  if (!absl::WebSafeBase64Unescape(token, &text) || !text.starts_with(list + "\n"))
    return Invalid("the page_token is not from this list");
  return text.substr(list.size() + 1);
}

v1::Verdict InternalError(const std::string& message) {
  v1::Verdict verdict;
  verdict.set_outcome(v1::INTERNAL_ERROR);
  verdict.mutable_device();
  verdict.mutable_feedback()->set_message(message);
  return verdict;
}

}  // namespace

absl::StatusOr<const Problem*> Coordinator::FindProblem(const std::string& name) const {
  absl::StatusOr<const Problem*> problem = catalogue_.Find(name);
  if (absl::IsNotFound(problem.status())) return problem;
  if (!problem.ok()) return Unmet("the pack of problem ", name, " does not load; the server's log says why");
  RETURN_IF_ERROR(CheckAdmitted(**problem, emulated_));
  return problem;
}

absl::StatusOr<v1::ListProblemsResponse> Coordinator::ListProblems(const v1::ListProblemsRequest& request) const {
  ASSIGN_OR_RETURN(const int count, PageSize(request.page_size()));
  ASSIGN_OR_RETURN(const std::string first,
                   request.page_token().empty() ? "" : FromToken("problems", request.page_token()));
  v1::ListProblemsResponse response;
  for (auto at = catalogue_.problems().lower_bound(first); at != catalogue_.problems().end(); ++at) {
    if (!FindProblem(at->first).ok()) continue;
    if (response.problems_size() == count) {
      response.set_next_page_token(ToToken("problems", at->first));
      break;
    }
    v1::Problem& view = *response.add_problems() = PublicView(*at->second);
    view.clear_statement();
    view.clear_starter();
  }
  return response;
}

absl::StatusOr<const Problem*> Coordinator::CheckServable(const v1::Submission& submission) const {
  if (submission.device() == v1::DEVICE_KIND_GPU && emulated_) return Unmet("this server has no GPU; it only emulates");
  if (submission.device() == v1::DEVICE_KIND_CPU && !emulated_)
    return Unmet("this server has a GPU, and never emulates");
  return FindProblem(submission.problem());
}

absl::StatusOr<v1::Evaluation> Coordinator::Submit(const v1::Submission& submission, const std::string& request_id) {
  if (request_id.size() > kMaxRequestIdBytes)
    return Invalid("the request_id is over the limit of ", kMaxRequestIdBytes, " bytes");
  RETURN_IF_ERROR(CheckSubmission(submission));
  RETURN_IF_ERROR(CheckServable(submission).status());
  return store_->Submit(submission, kSubmitter, request_id);
}

absl::StatusOr<v1::ListEvaluationsResponse> Coordinator::List(const v1::ListEvaluationsRequest& request) {
  ASSIGN_OR_RETURN(const int count, PageSize(request.page_size()));
  const std::string list = "evaluations " + request.problem();
  int64_t before = INT64_MAX;
  if (!request.page_token().empty()) {
    ASSIGN_OR_RETURN(const std::string position, FromToken(list, request.page_token()));
    if (!absl::SimpleAtoi(position, &before)) return Invalid("the page_token is damaged");
  }
  ASSIGN_OR_RETURN(const Page page, store_->List(request.problem(), before, count));
  v1::ListEvaluationsResponse response;
  response.mutable_evaluations()->Assign(page.evaluations.begin(), page.evaluations.end());
  if (page.next != 0) response.set_next_page_token(ToToken(list, absl::StrCat(page.next)));
  return response;
}

absl::Status Coordinator::Wait(uint64_t seen, const Abandoned& abandoned) {
  store_->AwaitChange(seen, absl::Now() + kPatience);
  if (stopping_) return absl::UnavailableError("the server is stopping");
  return abandoned() ? absl::CancelledError("the call was cancelled") : absl::OkStatus();
}

absl::StatusOr<v1::Evaluation> Coordinator::Follow(const std::string& id, const Abandoned& abandoned,
                                                   const std::function<void(const v1::Evaluation&)>& report) {
  v1::Evaluation last;
  for (;;) {
    const uint64_t seen = store_->Version();
    ASSIGN_OR_RETURN(v1::Evaluation now, store_->Get(id));
    if (now.state() != last.state() || now.progress() != last.progress()) report(now);
    if (now.state() == v1::STATE_DONE || now.state() == v1::STATE_CANCELLED) return now;
    last = std::move(now);
    RETURN_IF_ERROR(Wait(seen, abandoned));
  }
}

absl::Status Coordinator::CheckKindOfWorker(bool emulated) const {
  if (emulated == emulated_) return absl::OkStatus();
  return Unmet(emulated_ ? "this server only emulates, and takes no GPU worker"
                         : "this server has a GPU, and takes no emulating worker");
}

absl::Status Coordinator::Register(const v1::RegisterRequest& request) {
  RETURN_IF_ERROR(CheckKindOfWorker(request.device().emulated()));
  const std::scoped_lock lock(workers_mutex_);
  workers_.insert(request.worker());
  return absl::OkStatus();
}

bool Coordinator::IsRegistered(const std::string& worker) {
  const std::scoped_lock lock(workers_mutex_);
  return workers_.contains(worker);
}

absl::StatusOr<v1::LeaseResponse> Coordinator::Lease(const v1::LeaseRequest& request, const Abandoned& abandoned) {
  if (request.worker().empty()) return Invalid("the worker has no name");
  v1::LeaseResponse response;
  for (const absl::Time deadline = absl::Now() + kLeaseWait; absl::Now() < deadline && !stopping_;) {
    const uint64_t seen = store_->Version();
    ASSIGN_OR_RETURN(std::optional<v1::Job> job, store_->Lease(request.worker(), absl::Now() + kLeaseTime));
    if (!job) {
      RETURN_IF_ERROR(Wait(seen, abandoned));
      continue;
    }
    // The job may have been queued before a restart with other problems or another device.
    const absl::StatusOr<const Problem*> problem = CheckServable(job->submission());
    if (problem.ok()) {
      job->set_problem_digest((*problem)->digest);
      *response.mutable_job() = *std::move(job);
      break;
    }
    RETURN_IF_ERROR(store_->Finish(job->lease(), InternalError(Message(problem.status()))));
    RETURN_IF_ERROR(SignMeasured());
  }
  return response;
}

absl::Status Coordinator::Renew(const v1::RenewRequest& request) {
  return store_->Renew(request.lease(), Printable(request.progress(), 200), absl::Now() + kLeaseTime);
}

absl::Status Coordinator::Finish(const v1::FinishRequest& request) {
  const v1::Verdict& measurement = request.measurement();
  if (measurement.outcome() == v1::OUTCOME_UNSPECIFIED) return Invalid("the measurement has no outcome");
  if (measurement.outcome() == v1::SCORED && (emulated_ || measurement.device().emulated()))
    return Invalid("emulation cannot score");
  RETURN_IF_ERROR(store_->Finish(request.lease(), measurement));
  return SignMeasured();
}

absl::Status Coordinator::Forget(const std::string& worker) {
  {
    const std::scoped_lock lock(workers_mutex_);
    workers_.erase(worker);
  }
  RETURN_IF_ERROR(store_->Reclaim(worker, absl::UnixEpoch(), kMaxAttempts));
  return SignMeasured();
}

absl::Status Coordinator::ExpireLeases(absl::Time time) {
  RETURN_IF_ERROR(store_->Reclaim("", time, kMaxAttempts));
  return SignMeasured();
}

absl::Status Coordinator::SignMeasured() {
  ASSIGN_OR_RETURN(const std::vector<Measured> all, store_->AwaitingVerdict());
  for (const Measured& measured : all) {
    v1::Verdict verdict = measured.measurement.value_or(
        InternalError(absl::StrCat(kMaxAttempts, " workers were lost while they had this job")));
    verdict.set_evaluation_id(measured.id);
    verdict.set_submitter(measured.submitter);
    verdict.set_problem(measured.submission.problem());
    verdict.set_nonce(measured.submission.nonce());
    verdict.set_compared(!measured.submission.old_files().empty());
    verdict.mutable_sign_time()->set_seconds(absl::ToUnixSeconds(absl::Now()));
    ASSIGN_OR_RETURN(const std::string receipt, SignReceipt(key_, measured.submission, verdict));
    RETURN_IF_ERROR(store_->Finalise(verdict, receipt));
  }
  return absl::OkStatus();
}

}  // namespace kernseal
