#include "cli/report.h"

#include <algorithm>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "proto/values.h"

namespace kernseal {
namespace {

std::string Speedup(const v1::Interval& interval) {
  return absl::StrFormat("%.3fx (%.3f to %.3f)", interval.value(), interval.low(), interval.high());
}

std::string Percent(double share) { return absl::StrFormat("%.0f%%", 100 * share); }

std::string Heading(const v1::Verdict& verdict) {
  const std::string& device = verdict.device().name();
  return absl::StrCat(verdict.problem(), device.empty() ? "" : " on ", device);
}

Table ScoredCases(const v1::Verdict& verdict) {
  Table table({"case", "shape", verdict.compared() ? "old" : "baseline",
               verdict.compared() ? "new" : "yours", "speedup", "of light"});
  for (const v1::CaseResult& result : verdict.cases()) {
    if (!result.has_timing()) continue;
    const v1::Timing& timing = result.timing();
    table.Add({result.name(), ShapeText(result.dimensions()),
               absl::StrFormat("%.2f us", timing.baseline().mean_us()),
               absl::StrFormat("%.2f us", timing.submission().mean_us()), Speedup(timing.speedup()),
               Percent(timing.speed_of_light().share())});
  }
  return table;
}

Table CheckedCases(const v1::Verdict& verdict) {
  Table table({"case", "shape", "launches", "worst error"});
  for (const v1::CaseResult& result : verdict.cases()) {
    table.Add({result.name(), ShapeText(result.dimensions()), absl::StrCat(result.launches()),
               Percent(result.error_share()) + " of allowed"});
  }
  return table;
}

// A long name loses its namespaces and the end of its template arguments.
std::string Shortened(const std::string& kernel) {
  constexpr size_t kWidth = 56;
  if (kernel.size() <= kWidth) return kernel;
  const size_t scope = kernel.substr(0, kernel.find('<')).rfind("::");
  const std::string name = kernel.substr(scope == std::string::npos ? 0 : scope + 2);
  return name.size() <= kWidth ? name : name.substr(0, kWidth - 3) + "...";
}

Table Kernels(const v1::Feedback& feedback) {
  Table table({"kernel", "registers", "spilled", "shared", "threads", "occupancy"});
  for (const v1::KernelReport& kernel : feedback.kernels()) {
    table.Add({Shortened(kernel.name()), absl::StrCat(kernel.registers()),
               absl::StrCat(kernel.spill_store_bytes(), " B"),
               absl::StrCat(kernel.static_shared_bytes() + kernel.dynamic_shared_bytes(), " B"),
               absl::StrCat(kernel.threads()), Percent(kernel.occupancy())});
  }
  return table;
}

Table Steps(const v1::Feedback& feedback) {
  Table table({"case", "step", "alone", "share"});
  for (const v1::StepTime& step : feedback.step_times())
    table.Add({step.case_name(), Shortened(step.name()), absl::StrFormat("%.2f us", step.time_us()),
               Percent(step.share())});
  return table;
}

Table Cards(const v1::Verdict& verdict) {
  Table table({"card", "outcome", "speedup"});
  for (const v1::Verdict& card : verdict.cards())
    table.Add({card.device().uuid(), v1::Outcome_Name(card.outcome()),
               card.has_speedup() ? Speedup(card.speedup()) : ""});
  return table;
}

// The tables that follow the cases or the cause.
std::vector<Table> Details(const v1::Verdict& verdict) {
  std::vector<Table> tables;
  if (!verdict.cards().empty()) tables.push_back(Cards(verdict));
  if (!verdict.feedback().kernels().empty()) tables.push_back(Kernels(verdict.feedback()));
  if (!verdict.feedback().step_times().empty()) tables.push_back(Steps(verdict.feedback()));
  return tables;
}

// The lines under the table of a verdict that passed.
std::vector<std::string> Conclusions(const v1::Verdict& verdict) {
  int launches = 0;
  int full = 0;
  double error = 0;
  double bound = 0;
  for (const v1::CaseResult& result : verdict.cases()) {
    launches += result.launches();
    full += result.full_checks();
    error = std::max(error, result.error_share());
    bound = std::max(bound, result.timing().forgery_bound_us());
  }
  std::vector<std::string> lines;
  if (verdict.outcome() == v1::SCORED) {
    const char* relation = verdict.comparison() == v1::INDISTINGUISHABLE ? "from" : "than";
    lines.push_back(
        absl::StrFormat("Speedup %s: %s %s the %s.", Speedup(verdict.speedup()),
                        absl::AsciiStrToLower(v1::Comparison_Name(verdict.comparison())), relation,
                        verdict.compared() ? "old kernel" : "baseline"));
    std::map<std::string, std::string> inputs(verdict.conditions().inputs().begin(),
                                              verdict.conditions().inputs().end());
    lines.push_back(
        absl::StrFormat("Turns were %s, with %s. A forged stamp could hide at most %.1f us.",
                        verdict.conditions().turns(),
                        absl::StrJoin(inputs, ", ", absl::PairFormatter(" ")), bound));
  }
  lines.push_back(absl::StrFormat(
      "All %d launches on %d cases passed%s; the worst error was %s of what is allowed.", launches,
      verdict.cases_size(),
      full < launches ? absl::StrCat(" (", launches - full, " on sampled rows)") : "",
      Percent(error)));
  if (verdict.reference() == "old")
    lines.emplace_back("The old kernel was the reference: the two agree, and both could be wrong.");
  if (verdict.hidden_cases() == "passed") lines.emplace_back("The hidden cases passed.");
  if (verdict.device().emulated())
    lines.emplace_back("Emulation runs only the small cases, and times nothing.");
  return lines;
}

std::string Cause(const v1::Verdict& verdict) {
  const v1::Feedback& feedback = verdict.feedback();
  std::string text =
      verdict.compared() && verdict.failure().side() == "old" ? "In the old kernel: " : "";
  if (!feedback.file().empty())
    absl::StrAppend(&text, feedback.file(),
                    feedback.line() > 0 ? absl::StrCat(":", feedback.line()) : "", ": ");
  // A receipt has no feedback.
  if (feedback.message().empty() && !verdict.failure().case_name().empty())
    return text + "It failed in case " + verdict.failure().case_name() + ".";
  return text + feedback.message();
}

std::string Declaration(const v1::Problem::Tensor& tensor) {
  return absl::StrCat(tensor.type(), " ", tensor.name(), "[", absl::StrJoin(tensor.shape(), ", "),
                      "]");
}

}  // namespace

int ExitCodeOf(v1::Outcome outcome) {
  if (Passes(outcome)) return kExitPassed;
  return Rejects(outcome) ? kExitRejected : kExitNoJudgement;
}

std::string VerdictText(const v1::Verdict& verdict) {
  std::vector<std::string> parts = {
      absl::StrCat(v1::Outcome_Name(verdict.outcome()), "  ", Heading(verdict))};
  if (ExitCodeOf(verdict.outcome()) == kExitPassed) {
    parts.push_back(
        (verdict.outcome() == v1::SCORED ? ScoredCases(verdict) : CheckedCases(verdict)).Text());
    parts.push_back(absl::StrJoin(Conclusions(verdict), "\n"));
  } else {
    parts.push_back(Cause(verdict));
  }
  for (const Table& table : Details(verdict)) parts.push_back(table.Text());
  parts.push_back(verdict.feedback().compiler_log());
  if (!verdict.feedback().output().empty())
    parts.push_back("The kernels printed:\n" + verdict.feedback().output());
  for (std::string& part : parts) absl::StripTrailingAsciiWhitespace(&part);
  std::erase(parts, "");
  return absl::StrJoin(parts, "\n\n") + "\n";
}

std::string VerdictMarkdown(const v1::Verdict& verdict) {
  std::string text = absl::StrCat(
      "### ", EscapeMarkdown(v1::Outcome_Name(verdict.outcome()) + ": " + Heading(verdict)),
      "\n\n");
  if (ExitCodeOf(verdict.outcome()) != kExitPassed)
    return absl::StrCat(text, EscapeMarkdown(Cause(verdict)), "\n");
  absl::StrAppend(
      &text,
      (verdict.outcome() == v1::SCORED ? ScoredCases(verdict) : CheckedCases(verdict)).Markdown(),
      "\n");
  for (const Table& table : Details(verdict)) absl::StrAppend(&text, table.Markdown(), "\n");
  for (const std::string& line : Conclusions(verdict))
    absl::StrAppend(&text, "- ", EscapeMarkdown(line), "\n");
  return absl::StrCat(text, "- Evaluation ", EscapeMarkdown(verdict.evaluation_id()),
                      ", problem digest ", EscapeMarkdown(verdict.problem_digest().substr(0, 12)),
                      ".\n");
}

std::string Signature(const v1::Problem& problem) {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  for (const auto& tensor : problem.tensors()) {
    if (tensor.role() != "output") inputs.push_back(Declaration(tensor));
    if (tensor.role() != "input") outputs.push_back(Declaration(tensor));
  }
  return absl::StrCat(absl::StrJoin(inputs, ", "), " -> ", absl::StrJoin(outputs, ", "));
}

std::string ProblemText(const v1::Problem& problem) {
  std::string text = absl::StrCat("# ", problem.name(), ": ", problem.title(), "\n\n",
                                  problem.statement(), "\n## Interface\n\nTensors, row-major:\n");
  for (const auto& tensor : problem.tensors()) {
    absl::StrAppend(&text, "- `", Declaration(tensor), "`: ", tensor.role(),
                    tensor.weight() ? ", a weight" : "", tensor.hot() ? ", in L2 at the start" : "",
                    "\n");
  }
  if (!problem.dimensions().empty()) {
    text += problem.listed_cases_only()
                ? "\nDimensions, which take the values of the cases below:\n"
                : "\nDimensions. The kernel must be right over the whole range, from which "
                  "some cases are drawn at random:\n";
  }
  for (const auto& dimension : problem.dimensions()) {
    absl::StrAppend(&text, "- `", dimension.name(), "`: ", dimension.min(), " to ", dimension.max(),
                    dimension.multiple_of() > 1
                        ? absl::StrCat(", a multiple of ", dimension.multiple_of())
                        : "",
                    "\n");
  }
  if (!problem.requirement().empty())
    absl::StrAppend(&text, "- always `", problem.requirement(), "`\n");
  const std::map<std::string, double> scalars(problem.scalars().begin(), problem.scalars().end());
  if (!scalars.empty())
    absl::StrAppend(&text, "\nScalars, which a case may change: ",
                    absl::StrJoin(scalars, ", ", absl::PairFormatter(" = ")), "\n");
  absl::StrAppend(&text, "\nCases. The scored ones are timed against ", problem.baseline(), ":\n");
  for (const auto& shape : problem.cases())
    absl::StrAppend(&text, "- ",
                    shape.dimensions().empty() ? shape.name() : ShapeText(shape.dimensions()),
                    shape.scored() ? " (scored)" : "", "\n");
  absl::StrAppend(&text, "\nEvery launch gets new inputs, from the profiles ",
                  absl::StrJoin(problem.profiles(), ", "), ", and is checked. ", problem.rule(),
                  "\n\n## Submission\n\n",
                  "One CUDA file with device code only. Its plan, the comment that begins with "
                  "`kernseal`, launches the kernels.\n",
                  "A plan has `kernel<<<grid, block, shared_bytes>>>(arguments)`, `let name = "
                  "expression`, `scratch name: "
                  "f32[length]`,\n",
                  "`zero name` and `if condition { } else { }`, over the names above, `sm_count`, "
                  "`min`, `max` and `cdiv`.\n",
                  "Outputs and scratch start as garbage.",
                  problem.starter().empty()
                      ? "\n"
                      : " This starter is correct:\n\n```cuda\n" + problem.starter() + "```\n",
                  "\nIn place of a plan, the file may have an ordinary host function that launches "
                  "its kernels. It runs once for "
                  "each\n",
                  "case, before any data exists, and may call no library:\n\n```cuda\n",
                  problem.launcher(), "```\n");
  if (std::ranges::any_of(problem.tensors(), &v1::Problem::Tensor::weight))
    text +=
        "\n`prepare` is optional and untimed. It may repack the weights into memory from "
        "cudaMalloc, for `solution` to "
        "use.\n";
  if (!problem.module_call().empty()) {
    absl::StrAppend(&text,
                    "\nA Python file with a module that launches only Triton kernels will do too. "
                    "It is called as `",
                    problem.module_call(), "`.\n");
  }
  return text;
}

}  // namespace kernseal
