#include "server/coordinator.h"

#include "absl/cleanup/cleanup.h"
#include "absl/strings/numbers.h"
#include "absl/time/clock.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/text.h"
#include "evaluator/problem/interface.h"
#include "evaluator/problem/submission.h"
#include "server/cards.h"
#include "server/paging.h"

namespace kernseal {
namespace {

template <typename Response>
absl::StatusOr<Response> Holding(absl::StatusOr<v1::Evaluation> evaluation) {
  Response response;
  ASSIGN_OR_RETURN(*response.mutable_evaluation(), std::move(evaluation));
  return response;
}

}  // namespace

absl::StatusOr<v1::Evaluation> Coordinator::Accept(const Caller& caller,
                                                   const v1::Submission& submission,
                                                   const std::string& request_id) {
  if (draining_) return absl::UnavailableError("the server is stopping");
  if (request_id.size() > limits::kRequestIdBytes)
    return Invalid("the request_id is over the limit of ", limits::kRequestIdBytes, " bytes");
  RETURN_IF_ERROR(CheckSubmission(submission));
  // What was acknowledged once is acknowledged again, whatever has become of its problem or its
  // GPUs.
  ASSIGN_OR_RETURN(const std::string earlier,
                   store_.evaluations.FindRequest(caller.name, request_id, submission));
  if (!earlier.empty()) return store_.evaluations.Get(earlier);
  if (submission.device() == v1::DEVICE_KIND_GPU && emulated_)
    return Unmet("this server has no GPU; it only emulates");
  if (submission.device() == v1::DEVICE_KIND_CPU && !emulated_)
    return Unmet("this server has a GPU, and never emulates");

  const absl::Time now = absl::Now();
  Order order{.submission = submission, .request_id = request_id, .limits = limits_};
  Problems::Pointer problem;
  if (submission.has_interface()) {
    ASSIGN_OR_RETURN(Problem unnamed, ProblemOf(submission.interface()));
    problem = std::make_shared<Problem>(std::move(unnamed));
    *order.known.mutable_interface() = submission.interface();
  } else {
    ASSIGN_OR_RETURN(problem, problems_.Find(submission.problem()));
    RETURN_IF_ERROR(problems_.Pin(*problem));
  }
  order.cards.resize(std::max(submission.cards(), 1));
  if (submission.cards() > 1 || !submission.gpu_model().empty()) {
    ASSIGN_OR_RETURN(const std::vector<KnownWorker> workers, store_.jobs.Workers());
    ASSIGN_OR_RETURN(const Cards cards,
                     FindCards(workers, submission.gpu_model(), "", std::ssize(order.cards), now));
    order.model = cards.model;
  }
  order.known.set_problem(problem->name);
  order.known.set_problem_digest(problem->digest);
  order.known.set_reference(problem->judged_by_old ? "old" : "pack");
  order.known.set_submitter(caller.name);
  order.known.set_nonce(submission.nonce());
  order.known.set_compared(!submission.old_files().empty());
  return store_.evaluations.Submit(order, now);
}

absl::StatusOr<v1::Evaluation> Coordinator::Get(const Caller& caller, const std::string& id) {
  return store_.evaluations.Get(id, caller.is_admin() ? "" : caller.name);
}

absl::Status Coordinator::Waiting(const Caller& caller, const std::function<absl::Status()>& wait) {
  const auto count = [&](int change) {
    const std::scoped_lock lock(waiting_mutex_);
    return waiting_[caller.name] += change;
  };
  const absl::Cleanup leave = [&] { count(-1); };
  if (count(1) <= limits::kWaitingCalls) return wait();
  return absl::ResourceExhaustedError(absl::StrCat(
      "you have ", limits::kWaitingCalls, " calls waiting on this server; use Submit for more"));
}

absl::StatusOr<v1::Evaluation> Coordinator::Follow(
    const Call& call, const std::string& id,
    const std::function<void(const v1::Evaluation&)>& report) {
  Signals& signals = store_.database->signals();
  for (v1::Evaluation last;;) {
    const uint64_t seen = signals.Version(id);
    ASSIGN_OR_RETURN(v1::Evaluation now, Get(call.caller, id));
    if (now.state() != last.state() || now.progress() != last.progress()) report(now);
    if (now.state() == v1::STATE_DONE || now.state() == v1::STATE_CANCELLED) return now;
    last = std::move(now);
    RETURN_IF_ERROR(AwaitSignal(signals, id, seen, call, stopping_));
  }
}

absl::StatusOr<v1::EvaluateResponse> Coordinator::Evaluate(const Call& call,
                                                           const v1::EvaluateRequest& request) {
  absl::StatusOr<v1::Evaluation> ended;
  RETURN_IF_ERROR(Waiting(call.caller, [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const v1::Evaluation queued,
                     Accept(call.caller, request.submission(), request.request_id()));
    ended = Follow(call, queued.id(), [](const v1::Evaluation&) {});
    if (!ended.ok() && request.request_id().empty())
      store_.evaluations.Cancel(queued.id(), absl::Now()).IgnoreError();
    return absl::OkStatus();
  }));
  return Holding<v1::EvaluateResponse>(std::move(ended));
}

absl::StatusOr<v1::SubmitResponse> Coordinator::Submit(const Call& call,
                                                       const v1::SubmitRequest& request) {
  return Holding<v1::SubmitResponse>(
      Accept(call.caller, request.submission(), request.request_id()));
}

absl::StatusOr<v1::GetEvaluationResponse> Coordinator::GetEvaluation(
    const Call& call, const v1::GetEvaluationRequest& request) {
  return Holding<v1::GetEvaluationResponse>(Get(call.caller, request.id()));
}

absl::Status Coordinator::Watch(const Call& call, const std::string& id,
                                const std::function<void(const v1::Evaluation&)>& report) {
  return Waiting(call.caller, [&] { return Follow(call, id, report).status(); });
}

absl::StatusOr<v1::CancelEvaluationResponse> Coordinator::CancelEvaluation(
    const Call& call, const v1::CancelEvaluationRequest& request) {
  ASSIGN_OR_RETURN(const v1::Evaluation evaluation, Get(call.caller, request.id()));
  if (!IsPlainName(evaluation.submitter()))
    return Unmet("a board's own runs cannot be cancelled; disqualify the entry instead");
  RETURN_IF_ERROR(store_.evaluations.Cancel(request.id(), absl::Now()));
  return Holding<v1::CancelEvaluationResponse>(Get(call.caller, request.id()));
}

absl::StatusOr<v1::ListEvaluationsResponse> Coordinator::ListEvaluations(
    const Call& call, const v1::ListEvaluationsRequest& request) {
  ASSIGN_OR_RETURN(const int count, PageSize(request.page_size()));
  const std::string list = "evaluations " + request.problem();
  ASSIGN_OR_RETURN(const std::string position, FromToken(list, request.page_token()));
  int64_t before = INT64_MAX;
  if (!request.page_token().empty() && !absl::SimpleAtoi(position, &before))
    return Invalid("the page_token is damaged");
  ASSIGN_OR_RETURN(const Evaluations::Page page,
                   store_.evaluations.List(call.caller.is_admin() ? "" : call.caller.name,
                                           request.problem(), before, count));
  v1::ListEvaluationsResponse response;
  response.mutable_evaluations()->Assign(page.evaluations.begin(), page.evaluations.end());
  if (page.next != 0) response.set_next_page_token(ToToken(list, absl::StrCat(page.next)));
  return response;
}

absl::StatusOr<v1::ListProblemsResponse> Coordinator::ListProblems(
    const Call& /*call*/, const v1::ListProblemsRequest& request) {
  ASSIGN_OR_RETURN(const int count, PageSize(request.page_size()));
  ASSIGN_OR_RETURN(const std::string first, FromToken("problems", request.page_token()));
  ASSIGN_OR_RETURN(const std::set<std::string> names, problems_.Names());
  v1::ListProblemsResponse response;
  for (auto name = names.lower_bound(first); name != names.end(); ++name) {
    const absl::StatusOr<Problems::Pointer> problem = problems_.Find(*name);
    if (absl::IsFailedPrecondition(problem.status())) continue;
    RETURN_IF_ERROR(problem.status());
    if (response.problems_size() == count) {
      response.set_next_page_token(ToToken("problems", *name));
      break;
    }
    v1::Problem& view = *response.add_problems() = PublicView(**problem);
    view.clear_statement();
    view.clear_starter();
  }
  return response;
}

absl::StatusOr<v1::GetProblemResponse> Coordinator::GetProblem(
    const Call& /*call*/, const v1::GetProblemRequest& request) {
  ASSIGN_OR_RETURN(const Problems::Pointer problem, problems_.Find(request.name()));
  v1::GetProblemResponse response;
  *response.mutable_problem() = PublicView(*problem);
  return response;
}

absl::StatusOr<v1::PushProblemResponse> Coordinator::PushProblem(
    const Call& call, const v1::PushProblemRequest& request) {
  ASSIGN_OR_RETURN(
      const Problems::Pointer problem,
      problems_.Push(request.name(), {request.files().begin(), request.files().end()}));
  LogEvent("pushed",
           {{"problem", problem->name}, {"digest", problem->digest}, {"admin", call.caller.name}});
  v1::PushProblemResponse response;
  *response.mutable_problem() = PublicView(*problem);
  return response;
}

absl::StatusOr<v1::GetPublicKeyResponse> Coordinator::GetPublicKey(
    const Call& /*call*/, const v1::GetPublicKeyRequest& /*request*/) const {
  v1::GetPublicKeyResponse response;
  response.set_pem(keys_.signing.public_key().Pem());
  response.set_key_id(keys_.signing.public_key().Id());
  for (const PublicKey& key : keys_.old) response.add_old_pems(key.Pem());
  return response;
}

}  // namespace kernseal
