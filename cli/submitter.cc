#include "cli/submitter.h"

#include <thread>

#include "base/crypto.h"
#include "base/signals.h"
#include "cli/brought_problem.h"
#include "evaluator/problem/catalogue.h"

namespace kernseal {
namespace {

// A request's id lets the server know a repeated request, so it must never collide.
constexpr size_t kRequestIdRandomBytes = 16;

// How often the thread that waits for an interruption looks whether it is still needed. A verdict
// is printed only once that thread has ended.
constexpr absl::Duration kInterruptionPollTime = absl::Milliseconds(2);

// A server in this process, on a free port of loopback, with a worker for each of `cards`.
absl::StatusOr<std::unique_ptr<Server>> StartEmbedded(const std::string& problem, int cards,
                                                      const Machine& machine,
                                                      const absl::Notification& interrupted,
                                                      ProgressLine& progress) {
  ASSIGN_OR_RETURN(ServerOptions options, machine.ForOneUser().ForServer(cards));
  options.address = "127.0.0.1:0";
  options.ephemeral = true;
  ASSIGN_OR_RETURN(std::unique_ptr<Server> server, Server::Start(options));

  // This user may see why a pack does not load, which a server would not tell.
  if (!problem.empty()) {
    const Catalogue& catalogue = server->service().problems.catalogue();
    RETURN_IF_ERROR(catalogue.Find(problem).status());
  }

  progress.Show("starting a worker");
  RETURN_IF_ERROR(server->AwaitWorkers(cards, interrupted));
  return server;
}

// Returns once it has asked to cancel the evaluation, or once `done` is set.
void CancelIfInterrupted(Client& client, const std::string& id,
                         const absl::Notification& interrupted, const std::stop_token& done) {
  v1::CancelEvaluationRequest request;
  request.set_id(id);

  while (!done.stop_requested()) {
    if (interrupted.WaitForNotificationWithTimeout(kInterruptionPollTime)) {
      client.Call<v1::CancelEvaluationResponse>(request).IgnoreError();
      return;
    }
  }
}

// Gives the evaluation once it is done or cancelled.
absl::StatusOr<v1::Evaluation> AwaitEvaluation(Client& client, const std::string& id,
                                               const absl::Notification& interrupted,
                                               ProgressLine& progress) {
  const std::jthread canceller(
      [&](const std::stop_token& done) { CancelIfInterrupted(client, id, interrupted, done); });

  const auto show_progress = [&](const v1::Evaluation& now) {
    progress.Show(now.state() == v1::STATE_QUEUED ? "queued" : now.progress());
  };
  return client.Watch(id, show_progress);
}

}  // namespace

Submitter::Submitter() : interrupted_(Interruption()) {}

absl::Status Submitter::Connect(const EvalOptions& options, const std::string& problem,
                                const Remote& remote, const Machine& machine) {
  Endpoint endpoint;
  if (remote.server.empty()) {
    // Compiling for a named architecture leaves this machine's GPU alone, whatever its state.
    Machine local = machine;
    if (!options.architecture.empty() && machine.device == "auto") local.device = "cpu";

    ASSIGN_OR_RETURN(embedded_,
                     StartEmbedded(problem, options.cards, local, interrupted_, progress_));
    endpoint.address = embedded_->address();
  } else {
    ASSIGN_OR_RETURN(endpoint, remote.Resolve());
  }

  client_ = Client::Connect(endpoint);
  return absl::OkStatus();
}

absl::StatusOr<std::string> Submitter::Bring(const v1::ProblemSource& source) {
  return BringProblem(*client_, source, interrupted_, progress_);
}

absl::StatusOr<v1::Evaluation> Submitter::Evaluate(const v1::Submission& submission) {
  v1::SubmitRequest request;
  *request.mutable_submission() = submission;
  request.set_request_id(RandomHex(kRequestIdRandomBytes));
  ASSIGN_OR_RETURN(const auto queued, client_->Call<v1::SubmitResponse>(request));

  const std::string& id = queued.evaluation().id();
  ASSIGN_OR_RETURN(v1::Evaluation evaluation,
                   AwaitEvaluation(*client_, id, interrupted_, progress_));
  progress_.Show("");

  if (evaluation.state() == v1::STATE_DONE) return evaluation;
  return absl::CancelledError("the evaluation was cancelled");
}

}  // namespace kernseal
