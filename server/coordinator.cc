#include "server/coordinator.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/numbers.h"
#include "absl/time/clock.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/text.h"
#include "evaluator/problem/given_inputs.h"
#include "evaluator/problem/interface.h"
#include "evaluator/problem/submission.h"
#include "server/cards.h"
#include "server/equipment.h"
#include "server/paging.h"

namespace kernseal {
namespace {

// What page tokens call the list of problems.
constexpr char kProblemList[] = "problems";

template <typename Response>
absl::StatusOr<Response> RespondWith(absl::StatusOr<v1::Evaluation> evaluation) {
  Response response;
  ASSIGN_OR_RETURN(*response.mutable_evaluation(), std::move(evaluation));
  return response;
}

// The one submitter whose evaluations the caller may see, or "" for all.
std::string VisibleSubmitter(const Caller& caller) { return caller.is_admin() ? "" : caller.name; }

absl::Status CheckDeviceKind(v1::DeviceKind wanted, bool emulated) {
  if (wanted == v1::DEVICE_KIND_GPU && emulated) {
    return Unmet("this server has no GPU; it only emulates");
  }
  if (wanted == v1::DEVICE_KIND_CPU && !emulated) {
    return Unmet("this server has a GPU, and never emulates");
  }
  return absl::OkStatus();
}

// The fields of the verdict that come from the server, and not from a worker.
v1::Verdict KnownOfVerdict(const Caller& caller, const v1::Submission& submission,
                           const Problem& problem) {
  v1::Verdict known;
  known.set_problem(problem.name);
  known.set_problem_digest(problem.digest);
  known.set_reference(problem.judged_by_old ? "old" : "pack");

  known.set_submitter(caller.name);
  known.set_nonce(submission.nonce());
  known.set_control(submission.control());
  known.set_practice(submission.practice());
  known.set_compile_only(submission.compile_only());
  known.set_compared(!submission.old_files().empty());
  if (submission.has_interface())
    *known.mutable_interface() = WithHashesForData(submission.interface());
  return known;
}

// The sequence number below which a page of evaluations starts.
absl::StatusOr<int64_t> StartOfPage(const std::string& list, const std::string& token) {
  if (token.empty()) return INT64_MAX;

  ASSIGN_OR_RETURN(const std::string position, FromPageToken(list, token));
  int64_t before = 0;
  if (!absl::SimpleAtoi(position, &before)) return Invalid("the page_token is damaged");
  return before;
}

}  // namespace

// Submitting

absl::StatusOr<v1::SubmitResponse> Coordinator::Submit(const Call& call,
                                                       const v1::SubmitRequest& request) {
  return RespondWith<v1::SubmitResponse>(
      Accept(call.caller, request.submission(), request.request_id()));
}

absl::StatusOr<v1::Evaluation> Coordinator::Accept(const Caller& caller,
                                                   const v1::Submission& submission,
                                                   const std::string& request_id) {
  if (draining_) return absl::UnavailableError("the server is stopping");
  if (request_id.size() > limits::kRequestIdBytes) {
    return Invalid("the request_id is over the limit of ", limits::kRequestIdBytes, " bytes");
  }
  RETURN_IF_ERROR(CheckSubmission(submission));
  if (submission.has_source()) return Invalid("a problem's source is for ImportProblem");
  if (submission.match()) return Invalid("only a board plays matches");

  // What was acknowledged once is acknowledged again, whatever has become of its problem or its
  // GPUs.
  ASSIGN_OR_RETURN(const std::string earlier_id,
                   store_.evaluations.FindRequest(caller.name, request_id, submission));
  if (!earlier_id.empty()) return store_.evaluations.Get(earlier_id);

  RETURN_IF_ERROR(CheckDeviceKind(submission.device(), emulated_));

  RETURN_IF_ERROR(CheckNotWithheld(caller, submission.problem()));

  const absl::Time now = absl::Now();
  const int card_count = std::max(submission.cards(), 1);
  ASSIGN_OR_RETURN(const Problems::Pointer problem, ResolveProblem(submission));

  Order order{.submission = submission, .request_id = request_id, .limits = limits_};
  order.known = KnownOfVerdict(caller, submission, *problem);
  order.needs = NeedsOf(*problem, submission);
  order.cards.resize(card_count);
  ASSIGN_OR_RETURN(order.model, ChooseModel(submission, card_count, now));

  return store_.evaluations.Submit(order, now);
}

absl::StatusOr<Coordinator::Withheld> Coordinator::WithheldFrom(const Caller& caller) {
  if (caller.is_admin()) return Withheld();
  return store_.boards.WithheldProblems(absl::Now());
}

absl::Status Coordinator::CheckNotWithheld(const Caller& caller, const std::string& problem) {
  ASSIGN_OR_RETURN(const Withheld withheld, WithheldFrom(caller));
  if (!withheld.contains(problem)) return absl::OkStatus();
  return Unmet("the problem ", problem, " is closed until the board ", withheld.at(problem),
               " opens");
}

absl::StatusOr<Problems::Pointer> Coordinator::ResolveProblem(const v1::Submission& submission) {
  if (submission.has_interface()) {
    ASSIGN_OR_RETURN(Problem unnamed, ProblemOf(submission.interface()));
    return std::make_shared<Problem>(std::move(unnamed));
  }

  ASSIGN_OR_RETURN(Problems::Pointer problem, problems_.Find(submission.problem()));
  RETURN_IF_ERROR(problems_.Pin(*problem));
  return problem;
}

absl::StatusOr<std::string> Coordinator::ChooseModel(const v1::Submission& submission,
                                                     int card_count, absl::Time now) {
  const std::string& wanted = submission.gpu_model();
  if (card_count == 1 && wanted.empty()) return std::string();

  ASSIGN_OR_RETURN(const std::vector<KnownWorker> workers, store_.jobs.Workers());
  ASSIGN_OR_RETURN(const Cards cards, FindCards(workers, wanted, /*software=*/"", card_count, now));
  return cards.model;
}

// Waiting for a verdict

absl::StatusOr<v1::EvaluateResponse> Coordinator::Evaluate(const Call& call,
                                                           const v1::EvaluateRequest& request) {
  v1::EvaluateResponse response;
  const auto evaluate = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(*response.mutable_evaluation(), AcceptAndFollow(call, request));
    return absl::OkStatus();
  };

  RETURN_IF_ERROR(RunAsWaitingCall(call.caller, evaluate));
  return response;
}

absl::Status Coordinator::Watch(const Call& call, const std::string& id, const Observer& report) {
  const auto follow = [&]() -> absl::Status { return Follow(call, id, report).status(); };
  return RunAsWaitingCall(call.caller, follow);
}

absl::StatusOr<v1::Evaluation> Coordinator::AcceptAndFollow(const Call& call,
                                                            const v1::EvaluateRequest& request) {
  ASSIGN_OR_RETURN(const v1::Evaluation queued,
                   Accept(call.caller, request.submission(), request.request_id()));

  const auto ignore_progress = [](const v1::Evaluation&) {};
  absl::StatusOr<v1::Evaluation> ended = Follow(call, queued.id(), ignore_progress);

  // With a request id, the caller can come back for the verdict.
  if (!ended.ok() && request.request_id().empty()) {
    store_.evaluations.Cancel(queued.id(), absl::Now()).IgnoreError();
  }
  return ended;
}

absl::StatusOr<v1::Evaluation> Coordinator::Follow(const Call& call, const std::string& id,
                                                   const Observer& report) {
  Signals& signals = store_.database->signals();
  v1::Evaluation previous;

  while (true) {
    // The version is read first, so that a change just after the look at the store ends the wait.
    const uint64_t seen = signals.Version(id);
    ASSIGN_OR_RETURN(v1::Evaluation current, GetVisible(call.caller, id));

    const v1::State state = current.state();
    const bool changed = state != previous.state() || current.progress() != previous.progress();
    if (changed) report(current);
    if (state == v1::STATE_DONE || state == v1::STATE_CANCELLED) return current;

    previous = std::move(current);
    RETURN_IF_ERROR(AwaitSignal(signals, id, seen, call, stopping_));
  }
}

absl::Status Coordinator::RunAsWaitingCall(const Caller& caller,
                                           const std::function<absl::Status()>& wait) {
  const int waiting = AddWaitingCalls(caller, 1);
  const absl::Cleanup uncount = [&] { AddWaitingCalls(caller, -1); };

  if (waiting > limits::kWaitingCalls) {
    const std::string message = absl::StrCat("you have ", limits::kWaitingCalls,
                                             " calls waiting on this server; use Submit for more");
    return absl::ResourceExhaustedError(message);
  }
  return wait();
}

int Coordinator::AddWaitingCalls(const Caller& caller, int change) {
  const std::scoped_lock lock(waiting_calls_mutex_);
  int& count = waiting_calls_[caller.name];
  count += change;
  return count;
}

// Reading and cancelling evaluations

absl::StatusOr<v1::Evaluation> Coordinator::GetVisible(const Caller& caller,
                                                       const std::string& id) {
  return store_.evaluations.Get(id, VisibleSubmitter(caller));
}

absl::StatusOr<v1::GetEvaluationResponse> Coordinator::GetEvaluation(
    const Call& call, const v1::GetEvaluationRequest& request) {
  return RespondWith<v1::GetEvaluationResponse>(GetVisible(call.caller, request.id()));
}

absl::StatusOr<v1::ListEvaluationsResponse> Coordinator::ListEvaluations(
    const Call& call, const v1::ListEvaluationsRequest& request) {
  const std::string list = "evaluations " + request.problem();
  ASSIGN_OR_RETURN(const int count, PageSize(request.page_size()));
  ASSIGN_OR_RETURN(const int64_t before, StartOfPage(list, request.page_token()));

  const std::string submitter = VisibleSubmitter(call.caller);
  ASSIGN_OR_RETURN(const Evaluations::Page page,
                   store_.evaluations.List(submitter, request.problem(), before, count));

  v1::ListEvaluationsResponse response;
  response.mutable_evaluations()->Assign(page.evaluations.begin(), page.evaluations.end());
  if (page.next != 0) response.set_next_page_token(ToPageToken(list, absl::StrCat(page.next)));
  return response;
}

absl::StatusOr<v1::CancelEvaluationResponse> Coordinator::CancelEvaluation(
    const Call& call, const v1::CancelEvaluationRequest& request) {
  ASSIGN_OR_RETURN(const v1::Evaluation evaluation, GetVisible(call.caller, request.id()));

  // Only a board submits under a name that no token can have.
  const bool is_board_run = !IsPlainName(evaluation.submitter());
  if (is_board_run) {
    return Unmet("a board's own runs cannot be cancelled; disqualify the entry instead");
  }

  RETURN_IF_ERROR(store_.evaluations.Cancel(request.id(), absl::Now()));
  return RespondWith<v1::CancelEvaluationResponse>(GetVisible(call.caller, request.id()));
}

// Problems and keys

absl::StatusOr<v1::ListProblemsResponse> Coordinator::ListProblems(
    const Call& call, const v1::ListProblemsRequest& request) {
  ASSIGN_OR_RETURN(const int count, PageSize(request.page_size()));
  ASSIGN_OR_RETURN(const std::string first, FromPageToken(kProblemList, request.page_token()));
  ASSIGN_OR_RETURN(const std::set<std::string> names, problems_.Names());
  ASSIGN_OR_RETURN(const Withheld withheld, WithheldFrom(call.caller));

  v1::ListProblemsResponse response;
  for (auto name = names.lower_bound(first); name != names.end(); ++name) {
    if (withheld.contains(*name)) continue;

    const absl::StatusOr<Problems::Pointer> problem = problems_.Find(*name);
    const bool cannot_be_served = absl::IsFailedPrecondition(problem.status());
    if (cannot_be_served) continue;
    RETURN_IF_ERROR(problem.status());

    if (response.problems_size() == count) {
      response.set_next_page_token(ToPageToken(kProblemList, *name));
      break;
    }

    v1::Problem summary = PublicView(**problem);
    summary.clear_statement();
    summary.clear_starter();
    summary.clear_skeleton();
    *response.add_problems() = std::move(summary);
  }
  return response;
}

absl::StatusOr<v1::GetProblemResponse> Coordinator::GetProblem(
    const Call& call, const v1::GetProblemRequest& request) {
  RETURN_IF_ERROR(CheckNotWithheld(call.caller, request.name()));
  ASSIGN_OR_RETURN(const Problems::Pointer problem, problems_.Find(request.name()));

  v1::GetProblemResponse response;
  ASSIGN_OR_RETURN(*response.mutable_problem(), ViewForPrompts(*problem));
  return response;
}

absl::StatusOr<v1::Problem> Coordinator::ViewForPrompts(const Problem& problem) {
  ASSIGN_OR_RETURN(const std::vector<KnownWorker> workers, store_.jobs.Workers());

  v1::Problem view = PublicView(problem);
  for (const std::string& language : LanguagesThatAllLack(workers, absl::Now())) {
    view.add_missing_languages(language);
  }
  return view;
}

absl::StatusOr<v1::PushProblemResponse> Coordinator::PushProblem(
    const Call& call, const v1::PushProblemRequest& request) {
  Pack pack(request.files().begin(), request.files().end());
  ASSIGN_OR_RETURN(const Problems::Pointer problem,
                   problems_.Push(request.name(), std::move(pack)));
  LogEvent("pushed",
           {{"problem", problem->name}, {"digest", problem->digest}, {"admin", call.caller.name}});

  v1::PushProblemResponse response;
  *response.mutable_problem() = PublicView(*problem);
  return response;
}

absl::StatusOr<v1::WithdrawProblemResponse> Coordinator::WithdrawProblem(
    const Call& call, const v1::WithdrawProblemRequest& request) {
  ASSIGN_OR_RETURN(const std::string digest, problems_.Withdraw(request.name(), absl::Now()));
  LogEvent("withdrawn",
           {{"problem", request.name()}, {"digest", digest}, {"admin", call.caller.name}});

  v1::WithdrawProblemResponse response;
  response.set_digest(digest);
  return response;
}

absl::StatusOr<v1::GetPublicKeyResponse> Coordinator::GetPublicKey(
    const Call& /*call*/, const v1::GetPublicKeyRequest& /*request*/) const {
  const PublicKey current = keys_.signing.public_key();

  v1::GetPublicKeyResponse response;
  response.set_pem(current.Pem());
  response.set_key_id(current.Id());
  for (const PublicKey& old : keys_.old) response.add_old_pems(old.Pem());
  return response;
}

}  // namespace kernseal
