// kernseal eval, compare and board submit.

#include <algorithm>
#include <tuple>

#include "base/log.h"
#include "base/text.h"
#include "cli/brought_problem.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/included_headers.h"
#include "cli/output_files.h"
#include "cli/report.h"
#include "cli/slowdown.h"
#include "cli/source_folder.h"
#include "cli/sources.h"
#include "cli/submission.h"
#include "cli/submitter.h"
#include "cli/tensor_files.h"
#include "cli/terminal.h"
#include "evaluator/problem/submission.h"
#include "proto/values.h"
#include "server/attest/receipt.h"
#include "server/pages/pages.h"

namespace kernseal {
namespace {

// No output may destroy a file that this command reads, nor any other source beside those.
absl::Status CheckOutputs(const EvalOptions& options, const Remote& remote,
                          const Machine& machine) {
  std::vector<fs::path> inputs = remote.Files();
  for (const auto* paths : {&options.files, &options.old_files}) {
    ASSIGN_OR_RETURN(const std::vector<fs::path> files, ExpandFolders(*paths, Wanted::kAllSources));
    const IncludedHeaders headers = FindIncludedHeaders(files, options.include_folders);
    inputs.insert(inputs.end(), files.begin(), files.end());
    inputs.insert(inputs.end(), headers.files.begin(), headers.files.end());
  }

  for (const std::string& text : options.inputs) {
    ASSIGN_OR_RETURN(const InputOption option, InputOption::Parse(text));
    inputs.emplace_back(option.file);
  }

  std::ranges::copy(machine.StateFiles(), std::back_inserter(inputs));
  if (Exists(options.problem)) inputs.emplace_back(options.problem);

  return CheckOutputFiles({{"the receipt", options.receipt},
                           {"the PTX", options.ptx},
                           {"the SASS", options.sass},
                           {"the profiler's report", options.profile_report},
                           {"the page", options.html}},
                          inputs);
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

// The receipt, the PTX, the SASS, the report and the page, as far as they were asked for.
absl::Status WriteOutputFiles(const EvalOptions& options, const v1::Submission& submission,
                              const v1::Evaluation& evaluation) {
  if (!options.receipt.empty()) RETURN_IF_ERROR(ReplaceFile(options.receipt, evaluation.receipt()));

  const v1::Feedback& feedback = evaluation.verdict().feedback();
  for (const auto& [path, bytes] :
       {std::tie(options.ptx, feedback.ptx()), std::tie(options.sass, feedback.sass()),
        std::tie(options.profile_report, feedback.profile_report())}) {
    if (!path.empty() && !bytes.empty()) RETURN_IF_ERROR(ReplaceFile(path, bytes));
  }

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
  const auto& inputs = verdict.interface().inputs();
  if (!inputs.empty() && inputs[0].sha256().empty())
    return Unmet("this server is too old for --input");

  Print(FormatVerdict(verdict, options));

  // The attempt is spent, so a file that cannot be written must not cost its nomination.
  const absl::Status written = WriteOutputFiles(options, submission, evaluation);
  if (!options.board.empty()) RETURN_IF_ERROR(NominateIfScored(client, options.board, evaluation));
  RETURN_IF_ERROR(written);

  const int code = ExitCodeOf(verdict.outcome());
  if (code != kExitPassed || !options.fail_if_slower.has_value()) return code;

  ASSIGN_OR_RETURN(const std::string slowdown,
                   FindSlowdown(verdict, *options.fail_if_slower, options.each_case));
  if (slowdown.empty()) return kExitPassed;

  Log(slowdown);
  return kExitRejected;
}

}  // namespace

ExitCode Eval(const EvalOptions& options, const Remote& remote, const Machine& machine) {
  ASSIGN_OR_RETURN(v1::Submission submission, ReadSubmission(options, machine));
  ASSIGN_OR_RETURN(const std::optional<v1::ProblemSource> source, ReadProblemSource(options));
  if (source) submission.clear_problem();
  RETURN_IF_ERROR(CheckOutputs(options, remote, machine));

  Submitter submitter;
  RETURN_IF_ERROR(submitter.Connect(options, submission.problem(), remote, machine));
  Client& client = submitter.client();

  if (source) {
    ASSIGN_OR_RETURN(*submission.mutable_problem(), submitter.Bring(*source));
  }
  if (!options.board.empty()) RETURN_IF_ERROR(PrepareForBoard(client, options.board, submission));

  ASSIGN_OR_RETURN(const v1::Evaluation evaluation, submitter.Evaluate(submission));
  return ReportEvaluation(client, options, submission, evaluation);
}

}  // namespace kernseal
