// The part of the Coordinator that has workers import the problems that submitters bring.

#include "absl/time/clock.h"
#include "base/limits.h"
#include "evaluator/problem/problem_source.h"
#include "server/coordinator.h"

namespace kernseal {
namespace {

// Whether a caller who asks again is told of this import, and gets no new one.
bool StillStands(const v1::Evaluation& import, absl::Time now) {
  if (import.state() == v1::STATE_CANCELLED) return false;
  if (import.state() != v1::STATE_DONE) return true;

  const absl::Duration age = now - absl::FromUnixSeconds(import.verdict().sign_time().seconds());
  const bool was_refused = import.outcome() == v1::INVALID_PLAN;
  // After the clock was set back, its age is negative.
  return absl::AbsDuration(age) <
         (was_refused ? limits::kRefusedImportTime : limits::kFailedImportTime);
}

// For one that has ended.
absl::Status StatusOf(const v1::Evaluation& import) {
  if (import.state() == v1::STATE_CANCELLED) return absl::AbortedError("the import was cancelled");
  if (import.outcome() == v1::CHECKED) return absl::OkStatus();

  const std::string& cause = import.verdict().feedback().message();
  if (import.outcome() == v1::INVALID_PLAN) return Invalid("the problem is refused: ", cause);
  return Unmet("no worker could import the problem: ", cause);
}

}  // namespace

absl::StatusOr<v1::ImportProblemResponse> Coordinator::ImportProblem(
    const Call& call, const v1::ImportProblemRequest& request) {
  if (!call.caller.may_bring_problems) {
    return absl::PermissionDeniedError(
        "this token may not bring problems; the operator can make one that may, with "
        "'kernseal token create --may-bring-problems'");
  }
  ASSIGN_OR_RETURN(const v1::ProblemSource source, CompleteSource(request.source()));
  const std::string name = NameOfSource(source, emulated_);

  v1::ImportProblemResponse response;
  if (absl::IsNotFound(problems_.Find(name).status())) {
    ASSIGN_OR_RETURN(v1::Evaluation import, FindOrQueueImport(call.caller, source));

    const bool goes_on = import.state() == v1::STATE_QUEUED || import.state() == v1::STATE_RUNNING;
    if (goes_on && request.no_wait()) {
      response.set_progress(import.state() == v1::STATE_QUEUED ? "queued" : import.progress());
      return response;
    }

    const auto keep_latest = [&](const v1::Evaluation& latest) { import = latest; };
    RETURN_IF_ERROR(Watch(call, std::string(import.id()), keep_latest));
    RETURN_IF_ERROR(StatusOf(import));
  }

  ASSIGN_OR_RETURN(const Problems::Pointer problem, problems_.Find(name));
  ASSIGN_OR_RETURN(*response.mutable_problem(), ViewForPrompts(*problem));
  return response;
}

absl::StatusOr<v1::Evaluation> Coordinator::FindOrQueueImport(const Caller& caller,
                                                              const v1::ProblemSource& source) {
  Order order{.needs = {.features = kHasFormat2 | kHasPyTorch | kHasLibraries}, .limits = limits_};
  order.submission.set_problem(NameOfSource(source, emulated_));
  order.submission.set_control(true);
  *order.submission.mutable_source() = source;

  // The pack has no digest yet, so the receipt's subject is the source.
  order.known.set_problem(order.submission.problem());
  order.known.set_problem_digest(DigestOfSource(source, emulated_));
  order.known.set_submitter(caller.name);
  order.known.set_control(true);

  const absl::Time now = absl::Now();
  for (int attempt = 0;; ++attempt) {
    order.request_id = absl::StrCat("import ", order.known.problem_digest(), " in ",
                                    source.time_limit_seconds(), " s, attempt ", attempt);
    ASSIGN_OR_RETURN(const std::string id, store_.evaluations.FindRequest(
                                               caller.name, order.request_id, order.submission));
    if (id.empty()) break;

    ASSIGN_OR_RETURN(v1::Evaluation earlier, store_.evaluations.Get(id));
    if (StillStands(earlier, now)) return earlier;
  }

  if (draining_) return absl::UnavailableError("the server is stopping");
  return store_.evaluations.Submit(order, now);
}

}  // namespace kernseal
