// kernseal eval, compare and board submit.

#include <unistd.h>

#include "base/crypto.h"
#include "base/log.h"
#include "base/signals.h"
#include "base/text.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/report.h"
#include "cli/sources.h"
#include "cli/terminal.h"
#include "evaluator/problem/interface.h"
#include "evaluator/problem/submission.h"
#include "server/attest/receipt.h"
#include "server/pages/pages.h"
#include "server/server.h"

namespace kernseal {
namespace {

absl::StatusOr<v1::Submission> ReadSubmission(const EvalOptions& options, const Machine& machine) {
  v1::Submission submission;
  submission.set_problem(Printable(options.problem));
  submission.set_check_only(options.check_only);
  if (Printable(options.nonce) != options.nonce) return Invalid("the nonce must be printable text");
  submission.set_nonce(options.nonce);
  if (machine.device != "auto")
    submission.set_device(machine.device == "gpu" ? v1::DEVICE_KIND_GPU : v1::DEVICE_KIND_CPU);
  ASSIGN_OR_RETURN(const auto files, ReadSources(options.files));
  ASSIGN_OR_RETURN(const auto old_files, ReadSources(options.old_files));
  submission.mutable_files()->Assign(files.begin(), files.end());
  submission.mutable_old_files()->Assign(old_files.begin(), old_files.end());
  if (!options.tensors.empty()) {
    v1::Interface& interface = *submission.mutable_interface();
    interface.set_tensors(Printable(options.tensors));
    for (const std::string& shape : options.shapes) interface.add_shapes(Printable(shape));
    interface.set_tolerance(options.tolerance);
    RETURN_IF_ERROR(ProblemOf(interface).status());
  }
  v1::CompilerOptions& compiling = *submission.mutable_options();
  compiling.set_fast_math(options.fast_math);
  compiling.set_max_registers(options.max_registers);
  for (const std::string& define : options.defines) compiling.add_defines(Printable(define));
  for (const std::string& folder : options.include_folders) {
    ASSIGN_OR_RETURN(const std::string name, FindIncludeFolder(folder, submission));
    if (!name.empty()) compiling.add_include_folders(name);
  }
  submission.set_want_ptx(!options.ptx.empty());
  submission.set_want_step_times(options.step_times);
  submission.set_gpu_model(Printable(options.gpu_model));
  submission.set_cards(options.cards);
  RETURN_IF_ERROR(CheckSubmission(submission));
  return submission;
}

// Finds out before the evaluation that a file would be lost, or would destroy a source.
absl::Status CheckOutputPath(const std::string& what, const std::string& output,
                             const EvalOptions& options) {
  if (output.empty()) return absl::OkStatus();
  const fs::path path = RealPath(output);
  for (const auto* sources : {&options.files, &options.old_files}) {
    for (const std::string& source : *sources) {
      if (RealPath(source) == path) return Invalid(what, " would overwrite ", source);
    }
  }
  std::error_code ignored;
  const bool writable = Exists(output)
                            ? access(output.c_str(), W_OK) == 0 && !fs::is_directory(path, ignored)
                            : access(path.parent_path().c_str(), W_OK) == 0;
  return writable ? absl::OkStatus() : Invalid("cannot write ", what, " to ", output);
}

absl::StatusOr<std::unique_ptr<Server>> StartEmbedded(const std::string& problem, int cards,
                                                      const Machine& machine,
                                                      const absl::Notification& interrupted,
                                                      ProgressLine& progress) {
  ASSIGN_OR_RETURN(ServerOptions options, machine.ForServer(cards));
  options.address = "127.0.0.1:0";
  options.ephemeral = true;
  ASSIGN_OR_RETURN(std::unique_ptr<Server> server, Server::Start(options));
  // This user may see why a pack does not load, which a server would not tell.
  if (!problem.empty())
    RETURN_IF_ERROR(server->service().problems.catalogue().Find(problem).status());
  progress.Show("starting a worker");
  RETURN_IF_ERROR(server->AwaitWorkers(cards, interrupted));
  return server;
}

absl::StatusOr<v1::Evaluation> Await(Client& client, const std::string& id,
                                     const absl::Notification& interrupted,
                                     ProgressLine& progress) {
  v1::CancelEvaluationRequest cancel;
  cancel.set_id(id);
  const std::jthread canceller([&](const std::stop_token& done) {
    while (!done.stop_requested()) {
      if (interrupted.WaitForNotificationWithTimeout(absl::Milliseconds(10)))
        return client.Call<v1::CancelEvaluationResponse>(cancel).IgnoreError();
    }
  });
  return client.Watch(id, [&](const v1::Evaluation& now) {
    progress.Show(now.state() == v1::STATE_QUEUED ? "queued" : now.progress());
  });
}

// Slower means that the whole interval says so: noise never fails a build.
ExitCode HoldToLimit(const v1::Verdict& verdict, double percent) {
  if (verdict.outcome() != v1::SCORED)
    return Unmet("--fail-if-slower needs times, and nothing was timed");
  const double least = 100 * (1 / verdict.speedup().high() - 1);
  if (least <= percent) return kExitPassed;
  Log("the new kernel is at least ", absl::SixDigits(std::round(least * 100) / 100),
      "% slower, over the limit of ", percent, "%");
  return kExitRejected;
}

// An attempt that could never be nominated is not spent. It runs on the board's GPU model.
absl::Status AimAtBoard(Client& client, const std::string& name, v1::Submission& submission) {
  v1::GetBoardRequest request;
  request.set_name(Printable(name));
  ASSIGN_OR_RETURN(const auto response, client.Call<v1::GetBoardResponse>(request));
  const v1::Board& board = response.record().board();
  if (response.record().state() != v1::BOARD_STATE_OPEN)
    return Unmet("the board ", name, " is not open");
  if (std::ranges::count(board.problems(), submission.problem(), &v1::BoardProblem::name) == 0)
    return Invalid(submission.problem(), " is not a problem of the board ", name);
  submission.set_gpu_model(board.gpu_model());
  return absl::OkStatus();
}

absl::Status NominateOn(Client& client, const std::string& board,
                        const v1::Evaluation& evaluation) {
  if (evaluation.outcome() != v1::SCORED) {
    Log("this counts as an attempt, and leaves your entry as it was");
    return absl::OkStatus();
  }
  v1::SubmitEntryRequest request;
  request.set_board(board);
  request.set_evaluation_id(evaluation.id());
  RETURN_IF_ERROR(client.Call<v1::SubmitEntryResponse>(request).status());
  Log("evaluation ", evaluation.id(),
      " is now your entry; its standing will come from a confirmation run");
  return absl::OkStatus();
}

absl::Status WriteFiles(const EvalOptions& options, const v1::Submission& submission,
                        const v1::Evaluation& evaluation) {
  const std::string& ptx = evaluation.verdict().feedback().ptx();
  if (!options.receipt.empty()) RETURN_IF_ERROR(ReplaceFile(options.receipt, evaluation.receipt()));
  if (!options.ptx.empty() && !ptx.empty()) RETURN_IF_ERROR(ReplaceFile(options.ptx, ptx));
  if (options.html.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Pages pages, Pages::Load(Installation::OfThisProgram()));
  return ReplaceFile(options.html,
                     pages.Verdict(evaluation.verdict(), evaluation.receipt(), submission));
}

}  // namespace

ExitCode Eval(const EvalOptions& options, const Remote& remote, const Machine& machine) {
  v1::SubmitRequest request;
  ASSIGN_OR_RETURN(*request.mutable_submission(), ReadSubmission(options, machine));
  request.set_request_id(RandomHex(16));
  RETURN_IF_ERROR(CheckOutputPath("the receipt", options.receipt, options));
  RETURN_IF_ERROR(CheckOutputPath("the PTX", options.ptx, options));
  RETURN_IF_ERROR(CheckOutputPath("the page", options.html, options));
  const absl::Notification& interrupted = Interruption();
  std::unique_ptr<Server> embedded;
  ProgressLine progress;
  if (remote.server.empty()) {
    ASSIGN_OR_RETURN(embedded, StartEmbedded(request.submission().problem(), options.cards, machine,
                                             interrupted, progress));
  }
  ASSIGN_OR_RETURN(const Endpoint endpoint,
                   embedded != nullptr ? Endpoint{embedded->address()} : remote.Resolve());
  const std::unique_ptr<Client> client = Client::Connect(endpoint);
  if (!options.board.empty())
    RETURN_IF_ERROR(AimAtBoard(*client, options.board, *request.mutable_submission()));
  ASSIGN_OR_RETURN(const auto queued, client->Call<v1::SubmitResponse>(request));
  ASSIGN_OR_RETURN(const v1::Evaluation evaluation,
                   Await(*client, queued.evaluation().id(), interrupted, progress));
  if (evaluation.state() != v1::STATE_DONE)
    return absl::CancelledError("the evaluation was cancelled");

  const v1::Verdict& verdict = evaluation.verdict();
  Print(options.json       ? ToJson(verdict) + "\n"
        : options.markdown ? VerdictMarkdown(verdict)
                           : VerdictText(verdict));
  RETURN_IF_ERROR(WriteFiles(options, request.submission(), evaluation));
  if (!options.board.empty()) RETURN_IF_ERROR(NominateOn(*client, options.board, evaluation));
  const int code = ExitCodeOf(verdict.outcome());
  return code == kExitPassed && options.fail_if_slower
             ? HoldToLimit(verdict, *options.fail_if_slower)
             : code;
}

}  // namespace kernseal
