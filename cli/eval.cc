// kernseal eval, compare and board submit.

#include <algorithm>
#include <cmath>
#include <thread>

#include "base/crypto.h"
#include "base/log.h"
#include "base/signals.h"
#include "base/text.h"
#include "cli/brought_problem.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/output_files.h"
#include "cli/report.h"
#include "cli/source_folder.h"
#include "cli/sources.h"
#include "cli/terminal.h"
#include "evaluator/problem/catalogue.h"
#include "evaluator/problem/interface.h"
#include "evaluator/problem/submission.h"
#include "server/attest/receipt.h"
#include "server/pages/pages.h"
#include "server/server.h"

namespace kernseal {
namespace {

// A request's id lets the server know a repeated request, so it must never collide.
constexpr size_t kRequestIdRandomBytes = 16;

// How often the thread that waits for an interruption looks whether it is still needed.
constexpr absl::Duration kInterruptionPollTime = absl::Milliseconds(10);

absl::Status AddSourceFiles(const EvalOptions& options, v1::Submission& submission) {
  ASSIGN_OR_RETURN(const auto files, ReadSources(options.files));
  ASSIGN_OR_RETURN(const auto old_files, ReadSources(options.old_files));

  submission.mutable_files()->Assign(files.begin(), files.end());
  submission.mutable_old_files()->Assign(old_files.begin(), old_files.end());
  return absl::OkStatus();
}

// For a comparison without a problem. A wrong interface is refused here, before a worker starts.
absl::Status AddInterface(const EvalOptions& options, v1::Submission& submission) {
  v1::Interface& interface = *submission.mutable_interface();
  interface.set_tensors(Printable(options.tensors));
  for (const std::string& shape : options.shapes) interface.add_shapes(Printable(shape));
  interface.set_tolerance(options.tolerance);

  return ProblemOf(interface).status();
}

// The submission must have its files already, since they give the include folders their names.
absl::Status AddCompilerSettings(const EvalOptions& options, v1::Submission& submission) {
  v1::CompilerOptions& compiler = *submission.mutable_options();
  compiler.set_fast_math(options.fast_math);
  compiler.set_max_registers(options.max_registers);
  for (const std::string& define : options.defines) compiler.add_defines(Printable(define));
  for (const std::string& sweep : options.sweeps) submission.add_sweeps(Printable(sweep));

  for (const std::string& folder : options.include_folders) {
    ASSIGN_OR_RETURN(const std::string name, FindIncludeFolder(folder, submission));
    if (!name.empty()) compiler.add_include_folders(name);
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::Submission> ReadSubmission(const EvalOptions& options, const Machine& machine) {
  if (Printable(options.nonce) != options.nonce) return Invalid("the nonce must be printable text");

  v1::Submission submission;
  submission.set_problem(Printable(options.problem));
  submission.set_check_only(options.check_only);
  submission.set_effort(options.effort);
  submission.set_practice(options.practice);
  submission.set_compile_only(options.compile_only);
  submission.set_architecture(Printable(options.architecture));
  submission.set_nonce(options.nonce);
  submission.set_want_ptx(!options.ptx.empty());
  submission.set_want_step_times(options.step_times);

  if (machine.device != "auto") {
    submission.set_device(machine.device == "gpu" ? v1::DEVICE_KIND_GPU : v1::DEVICE_KIND_CPU);
  }
  submission.set_gpu_model(Printable(options.gpu_model));
  submission.set_cards(options.cards);

  RETURN_IF_ERROR(AddSourceFiles(options, submission));
  if (!options.tensors.empty()) RETURN_IF_ERROR(AddInterface(options, submission));
  RETURN_IF_ERROR(AddCompilerSettings(options, submission));

  RETURN_IF_ERROR(CheckSubmission(submission));
  return submission;
}

// No output may destroy a file that this command reads, nor any other source beside those.
absl::Status CheckOutputs(const EvalOptions& options, const Remote& remote,
                          const Machine& machine) {
  std::vector<fs::path> inputs = remote.Files();
  for (const auto* paths : {&options.files, &options.old_files}) {
    ASSIGN_OR_RETURN(const std::vector<fs::path> files, ExpandFolders(*paths, Wanted::kAllSources));
    inputs.insert(inputs.end(), files.begin(), files.end());
  }

  const StateFolder& state = machine.state;
  inputs.insert(inputs.end(),
                {state.SigningKey(), state.OldKeys(), state.WorkerToken(), state.Store()});
  if (Exists(options.problem)) inputs.emplace_back(options.problem);

  return CheckOutputFiles(
      {{"the receipt", options.receipt}, {"the PTX", options.ptx}, {"the page", options.html}},
      inputs);
}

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

// Slower means that the whole interval says so: noise never fails a build.
ExitCode CheckSlowdown(const v1::Verdict& verdict, double limit_percent) {
  if (verdict.outcome() != v1::SCORED) {
    return Unmet("--fail-if-slower needs times, and nothing was timed");
  }

  const double least_time_ratio = 1 / verdict.speedup().high();
  const double least_percent = 100 * (least_time_ratio - 1);
  if (least_percent <= limit_percent) return kExitPassed;

  const double rounded_percent = std::round(least_percent * 100) / 100;
  Log("the new kernel is at least ", absl::SixDigits(rounded_percent),
      "% slower, over the limit of ", limit_percent, "%");
  return kExitRejected;
}

// Refuses an attempt that could never be nominated, so that it is not spent. Any other is set to
// run on the board's GPU model.
absl::Status PrepareForBoard(Client& client, const std::string& name, v1::Submission& submission) {
  v1::GetBoardRequest request;
  request.set_name(Printable(name));
  ASSIGN_OR_RETURN(const auto response, client.Call<v1::GetBoardResponse>(request));
  const v1::BoardRecord& record = response.record();
  const v1::Board& board = record.board();

  if (record.state() != v1::BOARD_STATE_OPEN) return Unmet("the board ", name, " is not open");
  const bool has_problem =
      std::ranges::count(board.problems(), submission.problem(), &v1::BoardProblem::name) > 0;
  if (!has_problem) return Invalid(submission.problem(), " is not a problem of the board ", name);

  submission.set_gpu_model(board.gpu_model());
  return absl::OkStatus();
}

absl::Status NominateIfScored(Client& client, const std::string& board,
                              const v1::Evaluation& evaluation) {
  if (!IsJudgement(evaluation.outcome())) {
    Log("this got no judgement, so the attempt is not spent, and your entry is as it was");
    return absl::OkStatus();
  }
  if (evaluation.outcome() != v1::SCORED) {
    Log("this counts as an attempt, and leaves your entry as it was");
    return absl::OkStatus();
  }

  v1::SubmitEntryRequest request;
  request.set_board(board);
  request.set_evaluation_id(evaluation.id());
  request.set_omit_record(true);
  RETURN_IF_ERROR(client.Call<v1::SubmitEntryResponse>(request).status());

  Log("evaluation ", evaluation.id(),
      " is now your entry; its standing will come from a confirmation run");
  return absl::OkStatus();
}

// The receipt, the PTX and the page, as far as they were asked for.
absl::Status WriteOutputFiles(const EvalOptions& options, const v1::Submission& submission,
                              const v1::Evaluation& evaluation) {
  if (!options.receipt.empty()) RETURN_IF_ERROR(ReplaceFile(options.receipt, evaluation.receipt()));

  const std::string& ptx = evaluation.verdict().feedback().ptx();
  if (!options.ptx.empty() && !ptx.empty()) RETURN_IF_ERROR(ReplaceFile(options.ptx, ptx));

  if (options.html.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Pages pages, Pages::Load(Installation::OfThisProgram()));
  const std::string page = pages.Verdict(evaluation.verdict(), evaluation.receipt(), submission);
  return ReplaceFile(options.html, page);
}

std::string FormatVerdict(const v1::Verdict& verdict, const EvalOptions& options) {
  if (options.json) return ToJson(verdict) + "\n";
  if (options.markdown) return VerdictMarkdown(verdict);
  return VerdictText(verdict);
}

// Does all that was asked for with an evaluation that is done.
ExitCode ReportEvaluation(Client& client, const EvalOptions& options,
                          const v1::Submission& submission, const v1::Evaluation& evaluation) {
  const v1::Verdict& verdict = evaluation.verdict();
  Print(FormatVerdict(verdict, options));
  RETURN_IF_ERROR(WriteOutputFiles(options, submission, evaluation));
  if (!options.board.empty()) RETURN_IF_ERROR(NominateIfScored(client, options.board, evaluation));

  const int code = ExitCodeOf(verdict.outcome());
  if (code == kExitPassed && options.fail_if_slower.has_value()) {
    return CheckSlowdown(verdict, *options.fail_if_slower);
  }
  return code;
}

}  // namespace

ExitCode Eval(const EvalOptions& options, const Remote& remote, const Machine& machine) {
  v1::SubmitRequest request;
  v1::Submission& submission = *request.mutable_submission();
  ASSIGN_OR_RETURN(submission, ReadSubmission(options, machine));
  request.set_request_id(RandomHex(kRequestIdRandomBytes));

  ASSIGN_OR_RETURN(const std::optional<v1::ProblemSource> source, ReadProblemSource(options));
  if (source) submission.clear_problem();

  RETURN_IF_ERROR(CheckOutputs(options, remote, machine));

  // This must come before the server or the client starts a thread.
  const absl::Notification& interrupted = Interruption();

  std::unique_ptr<Server> embedded;
  ProgressLine progress;
  Endpoint endpoint;
  if (remote.server.empty()) {
    // Compiling for a named architecture leaves this machine's GPU alone, whatever its state.
    Machine local = machine;
    if (!options.architecture.empty() && machine.device == "auto") local.device = "cpu";

    ASSIGN_OR_RETURN(
        embedded, StartEmbedded(submission.problem(), options.cards, local, interrupted, progress));
    endpoint.address = embedded->address();
  } else {
    ASSIGN_OR_RETURN(endpoint, remote.Resolve());
  }
  const std::unique_ptr<Client> client = Client::Connect(endpoint);

  if (source) {
    ASSIGN_OR_RETURN(*submission.mutable_problem(),
                     BringProblem(*client, *source, interrupted, progress));
  }
  if (!options.board.empty()) RETURN_IF_ERROR(PrepareForBoard(*client, options.board, submission));
  ASSIGN_OR_RETURN(const auto queued, client->Call<v1::SubmitResponse>(request));
  const std::string& id = queued.evaluation().id();

  ASSIGN_OR_RETURN(const auto evaluation, AwaitEvaluation(*client, id, interrupted, progress));
  if (evaluation.state() != v1::STATE_DONE) {
    return absl::CancelledError("the evaluation was cancelled");
  }
  return ReportEvaluation(*client, options, submission, evaluation);
}

}  // namespace kernseal
