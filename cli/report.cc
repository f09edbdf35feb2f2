#include "cli/report.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "evaluator/problem/interface.h"
#include "proto/values.h"

namespace kernseal {
namespace {

// Markdown names a problem's version by this much of its digest.
constexpr size_t kShownDigestDigits = 12;

std::string Speedup(const v1::Interval& interval) {
  return absl::StrFormat("%.3fx (%.3f to %.3f)", interval.value(), interval.low(), interval.high());
}

std::string Percent(double share) { return absl::StrFormat("%.0f%%", 100 * share); }

std::string Microseconds(double time_us) { return absl::StrFormat("%.2f us", time_us); }

std::string Heading(const v1::Verdict& verdict) {
  const std::string subject =
      verdict.problem() == kUnnamedProblem ? "new against old" : verdict.problem();
  if (verdict.compile_only()) return subject + " for " + verdict.device().architecture();

  const std::string& device = verdict.device().name();
  if (device.empty()) return subject;
  return absl::StrCat(subject, " on ", device);
}

Table ScoredCases(const v1::Verdict& verdict) {
  const char* baseline_column = verdict.compared() ? "old" : "baseline";
  const char* submission_column = verdict.compared() ? "new" : "yours";
  Table table({"case", "shape", baseline_column, submission_column, "speedup", "of light"});

  for (const v1::CaseResult& result : verdict.cases()) {
    if (!result.has_timing()) continue;

    const v1::Timing& timing = result.timing();
    table.Add({
        result.name(),
        ShapeText(result.dimensions()),
        Microseconds(timing.baseline().mean_us()),
        Microseconds(timing.submission().mean_us()),
        Speedup(timing.speedup()),
        Percent(timing.speed_of_light().share()),
    });
  }
  return table;
}

Table CheckedCases(const v1::Verdict& verdict) {
  Table table({"case", "shape", "launches", "worst error"});
  for (const v1::CaseResult& result : verdict.cases()) {
    table.Add({
        result.name(),
        ShapeText(result.dimensions()),
        absl::StrCat(result.launches()),
        Percent(result.error_share()) + " of allowed",
    });
  }
  return table;
}

// Of a verdict that passed.
Table CasesTable(const v1::Verdict& verdict) {
  return verdict.outcome() == v1::SCORED ? ScoredCases(verdict) : CheckedCases(verdict);
}

// A long name loses its namespaces and the end of its template arguments.
std::string Shortened(const std::string& kernel) {
  constexpr size_t kWidth = 56;
  constexpr std::string_view kScope = "::";
  constexpr std::string_view kEllipsis = "...";
  if (kernel.size() <= kWidth) return kernel;

  const std::string before_arguments = kernel.substr(0, kernel.find('<'));
  const size_t last_scope = before_arguments.rfind(kScope);
  const size_t name_start = last_scope == std::string::npos ? 0 : last_scope + kScope.size();
  std::string name = kernel.substr(name_start);

  if (name.size() > kWidth) {
    name.resize(kWidth - kEllipsis.size());
    name += kEllipsis;
  }
  return name;
}

// In a comparison, the old side's kernels stand above the new side's.
Table KernelsTable(const v1::Feedback& feedback) {
  Table table(
      {"kernel", "registers", "spilled", "shared", "threads", "occupancy", "launches", "grid"});
  const auto add = [&](const std::string& side, const v1::KernelReport& kernel) {
    const auto shared_bytes = kernel.static_shared_bytes() + kernel.dynamic_shared_bytes();
    table.Add({
        side + Shortened(kernel.name()),
        absl::StrCat(kernel.registers()),
        absl::StrCat(kernel.spill_store_bytes(), " B"),
        absl::StrCat(shared_bytes, " B"),
        absl::StrCat(kernel.threads()),
        Percent(kernel.occupancy()),
        absl::StrCat(kernel.launches()),
        absl::StrJoin(kernel.grid(), " x "),
    });
  };

  const bool has_two_sides = !feedback.old_kernels().empty();
  for (const v1::KernelReport& kernel : feedback.old_kernels()) add("old ", kernel);
  for (const v1::KernelReport& kernel : feedback.kernels())
    add(has_two_sides ? "new " : "", kernel);
  return table;
}

Table StepsTable(const v1::Feedback& feedback) {
  Table table({"case", "step", "alone", "share"});
  const auto add = [&](const std::string& side, const v1::StepTime& step) {
    const std::string time = Microseconds(step.time_us());
    table.Add({step.case_name(), side + Shortened(step.name()), time, Percent(step.share())});
  };

  const bool has_two_sides = !feedback.old_step_times().empty();
  for (const v1::StepTime& step : feedback.old_step_times()) add("old ", step);
  for (const v1::StepTime& step : feedback.step_times()) add(has_two_sides ? "new " : "", step);
  return table;
}

Table ProfilesTable(const v1::Feedback& feedback) {
  Table table({"profiled", "time", "limited by", "memory", "compute", "occupancy", "bank conflicts",
               "wasted sectors"});
  for (const v1::KernelProfile& profile : feedback.profiles()) {
    table.Add({
        Shortened(profile.name()),
        Microseconds(profile.time_us()),
        profile.limiting_unit(),
        Percent(profile.memory_throughput()),
        Percent(profile.compute_throughput()),
        Percent(profile.achieved_occupancy()),
        Percent(profile.bank_conflicts()),
        Percent(profile.wasted_sectors()),
    });
  }
  return table;
}

std::string TrialResult(const v1::Tuning::Trial& trial) {
  if (!trial.note().empty()) return trial.note();
  return trial.time_us() > 0 ? Microseconds(trial.time_us()) : "passed";
}

Table TuningTable(const v1::Feedback& feedback) {
  Table table({"case", "tuned", "configuration", "chosen", "trial"});
  for (const v1::Tuning& tuning : feedback.tunings()) {
    const std::string name = (tuning.old() ? "old " : "") + tuning.name();
    for (const v1::Tuning::Trial& trial : tuning.trials()) {
      table.Add({tuning.case_name(), name, trial.configuration(), trial.chosen() ? "yes" : "",
                 TrialResult(trial)});
    }
  }
  return table;
}

Table CardsTable(const v1::Verdict& verdict) {
  Table table({"card", "outcome", "speedup"});
  for (const v1::Verdict& card : verdict.cards()) {
    const std::string speedup = card.has_speedup() ? Speedup(card.speedup()) : "";
    table.Add({card.device().uuid(), v1::Outcome_Name(card.outcome()), speedup});
  }
  return table;
}

// The tables that follow the cases or the cause.
std::vector<Table> Details(const v1::Verdict& verdict) {
  const v1::Feedback& feedback = verdict.feedback();

  std::vector<Table> tables;
  if (!verdict.cards().empty()) tables.push_back(CardsTable(verdict));
  if (!feedback.tunings().empty()) tables.push_back(TuningTable(feedback));
  if (!feedback.kernels().empty()) tables.push_back(KernelsTable(feedback));
  if (!feedback.step_times().empty()) tables.push_back(StepsTable(feedback));
  if (!feedback.profiles().empty()) tables.push_back(ProfilesTable(feedback));
  return tables;
}

std::string SpeedupLine(const v1::Verdict& verdict) {
  const std::string speedup = Speedup(verdict.speedup());
  const std::string comparison = absl::AsciiStrToLower(v1::Comparison_Name(verdict.comparison()));
  const char* relation = verdict.comparison() == v1::INDISTINGUISHABLE ? "from" : "than";
  const char* other = verdict.compared() ? "old kernel" : "baseline";
  return absl::StrFormat("Speedup %s: %s %s the %s.", speedup, comparison, relation, other);
}

std::string ConditionsLine(const v1::Verdict& verdict) {
  double forgery_bound_us = 0;
  for (const v1::CaseResult& result : verdict.cases()) {
    forgery_bound_us = std::max(forgery_bound_us, result.timing().forgery_bound_us());
  }

  // A Protobuf map has no order.
  const auto& unordered = verdict.conditions().inputs();
  const std::map<std::string, std::string> ordered(unordered.begin(), unordered.end());
  const std::string inputs = absl::StrJoin(ordered, ", ", absl::PairFormatter(" "));

  return absl::StrFormat("Turns were %s, with %s. A forged stamp could hide at most %.1f us.",
                         verdict.conditions().turns(), inputs, forgery_bound_us);
}

// Sentences on launches that took far longer than the submission's others.
std::string SlowLaunchesText(const v1::Verdict& verdict) {
  constexpr double kNotableSlowdown = 1.5;

  std::string text;
  for (const v1::CaseResult& result : verdict.cases()) {
    const v1::Timing& timing = result.timing();
    if (timing.stress_slowdown() > kNotableSlowdown) {
      absl::StrAppendFormat(&text, " In %s, stress launches took %.1f times as long.",
                            result.name(), timing.stress_slowdown());
    }

    const auto counts = [](const v1::SlowTurn& turn) {
      return turn.counted() && turn.side() == "submission";
    };
    const auto slow = std::ranges::count_if(timing.slow_turns(), counts);
    if (slow > 0) {
      absl::StrAppend(&text, " In ", result.name(), ", ", slow, " very slow turns count.");
    }
  }
  return text;
}

std::string LaunchesLine(const v1::Verdict& verdict) {
  int launches = 0;
  int full_checks = 0;
  int stress_launches = 0;
  double worst_error = 0;
  for (const v1::CaseResult& result : verdict.cases()) {
    launches += result.launches();
    full_checks += result.full_checks();
    stress_launches += result.stress_launches();
    worst_error = std::max(worst_error, result.error_share());
  }

  std::string sampled;
  if (full_checks < launches) {
    sampled = absl::StrCat(" (", launches - full_checks, " on sampled rows)");
  }
  const char* cases = verdict.cases_size() == 1 ? "case" : "cases";
  std::string line = absl::StrFormat(
      "All %d launches on %d %s passed%s; the worst error was %s of what is allowed.", launches,
      verdict.cases_size(), cases, sampled, Percent(worst_error));
  if (stress_launches > 0) absl::StrAppend(&line, " ", stress_launches, " were stress launches.");
  return line + SlowLaunchesText(verdict);
}

// Empty for a submission without library steps.
std::string LibraryLine(const v1::Verdict& verdict) {
  if (verdict.library_operators().empty()) return "";

  const std::string line = "PyTorch does " + absl::StrJoin(verdict.library_operators(), ", ") + ".";
  if (!verdict.has_own_share()) return line;
  return absl::StrCat(line, " Your own kernels take ", Percent(verdict.own_share()),
                      " of the time.");
}

// Empty if nothing is prepared.
std::string PreparationLine(const v1::Verdict& verdict) {
  double longest_us = 0;
  for (const v1::CaseResult& result : verdict.cases()) {
    longest_us = std::max(longest_us, result.timing().prepare_us());
  }

  if (longest_us == 0) return "";
  return "Preparing takes up to " + Microseconds(longest_us) +
         " before each turn, and is not timed.";
}

// The lines under the table of a verdict that passed.
std::vector<std::string> Conclusions(const v1::Verdict& verdict) {
  std::vector<std::string> lines;
  if (verdict.outcome() == v1::SCORED) {
    lines.push_back(SpeedupLine(verdict));
    lines.push_back(ConditionsLine(verdict));
  }
  lines.insert(lines.end(),
               {LibraryLine(verdict), PreparationLine(verdict), LaunchesLine(verdict)});
  std::erase(lines, "");

  if (verdict.reference() == "old") {
    lines.emplace_back("The old kernel was the reference: the two agree, and both could be wrong.");
  }
  for (const v1::Interface::Input& input : verdict.interface().inputs()) {
    lines.push_back(input.tensor() + " had the same given values on every turn.");
  }
  const auto has_low_ceiling = [](const v1::CaseResult& result) {
    return result.timing().speed_of_light().ceiling_is_low();
  };
  if (std::ranges::any_of(verdict.cases(), has_low_ceiling)) {
    lines.emplace_back("The speed of light is that of mma.sync, and this GPU has faster products.");
  }
  for (const std::string& caveat : verdict.device().caveats()) {
    lines.push_back("Caveat: " + caveat + ".");
  }

  if (verdict.hidden_cases() == "passed") lines.emplace_back("The hidden cases passed.");
  if (verdict.device().emulated()) {
    lines.emplace_back("Emulation runs only the small cases, and times nothing.");
  }
  return lines;
}

// Why a verdict did not pass.
std::string Cause(const v1::Verdict& verdict) {
  if (verdict.outcome() == v1::COMPILED) return "It was built and audited. Nothing was run.";

  const v1::Feedback& feedback = verdict.feedback();
  const v1::Failure& failure = verdict.failure();

  std::string place;
  if (verdict.compared() && failure.side() == "old") place = "In the old kernel: ";
  if (!feedback.file().empty()) {
    place += feedback.file();
    if (feedback.line() > 0) absl::StrAppend(&place, ":", feedback.line());
    place += ": ";
  }

  // A receipt has no feedback.
  if (feedback.message().empty() && !failure.case_name().empty()) {
    return place + "It failed in case " + failure.case_name() + ".";
  }
  return place + feedback.message();
}

// With a blank line between them. Empty ones are left out.
std::string JoinParagraphs(std::vector<std::string> paragraphs) {
  for (std::string& paragraph : paragraphs) absl::StripTrailingAsciiWhitespace(&paragraph);
  std::erase(paragraphs, "");
  return absl::StrJoin(paragraphs, "\n\n") + "\n";
}

}  // namespace

int ExitCodeOf(v1::Outcome outcome) {
  if (Succeeds(outcome)) return kExitPassed;
  return Rejects(outcome) ? kExitRejected : kExitNoJudgement;
}

std::string VerdictText(const v1::Verdict& verdict) {
  std::vector<std::string> paragraphs;
  paragraphs.push_back(absl::StrCat(v1::Outcome_Name(verdict.outcome()), "  ", Heading(verdict)));

  if (Passes(verdict.outcome())) {
    paragraphs.push_back(CasesTable(verdict).Text());
    paragraphs.push_back(absl::StrJoin(Conclusions(verdict), "\n"));
  } else {
    paragraphs.push_back(Cause(verdict));
  }
  for (const Table& table : Details(verdict)) paragraphs.push_back(table.Text());

  const v1::Feedback& feedback = verdict.feedback();
  paragraphs.push_back(absl::StrJoin(feedback.notes(), "\n"));
  paragraphs.push_back(feedback.compiler_log());
  if (!feedback.output().empty()) {
    paragraphs.push_back("The kernels printed:\n" + feedback.output());
  }
  return JoinParagraphs(std::move(paragraphs));
}

std::string VerdictMarkdown(const v1::Verdict& verdict) {
  const std::string title = v1::Outcome_Name(verdict.outcome()) + ": " + Heading(verdict);
  std::string text = absl::StrCat("### ", EscapeMarkdown(title), "\n\n");
  const auto& notes = verdict.feedback().notes();
  if (!Passes(verdict.outcome())) {
    absl::StrAppend(&text, EscapeMarkdown(Cause(verdict)), "\n");
    if (verdict.outcome() == v1::COMPILED) {
      absl::StrAppend(&text, "\n", KernelsTable(verdict.feedback()).Markdown());
    }
    if (!notes.empty()) absl::StrAppend(&text, "\n", MarkdownList({notes.begin(), notes.end()}));
    return text;
  }

  absl::StrAppend(&text, CasesTable(verdict).Markdown(), "\n");
  for (const Table& table : Details(verdict)) absl::StrAppend(&text, table.Markdown(), "\n");
  absl::StrAppend(&text, MarkdownList(Conclusions(verdict)),
                  MarkdownList({notes.begin(), notes.end()}));

  const std::string id = EscapeMarkdown(verdict.evaluation_id());
  const std::string digest = EscapeMarkdown(verdict.problem_digest().substr(0, kShownDigestDigits));
  return absl::StrCat(text, "- Evaluation ", id, ", problem digest ", digest, ".\n");
}

}  // namespace kernseal
