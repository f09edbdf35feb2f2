#include "evaluator/judge/hidden_cases.h"

#include "absl/time/clock.h"
#include "base/crypto.h"
#include "evaluator/judge/protocol.h"
#include "evaluator/judge/untimed_checks.h"
#include "evaluator/judge/verdict.h"
#include "proto/values.h"

namespace kernseal {
namespace {

// A hidden case may cost this many times what the slowest public one did.
constexpr int kHeadroom = 2;

// Asking `control` shows a worker that the job is not stuck. The answer is ignored, because the
// wait must be equally long whatever happens.
void SleepUntil(absl::Time time, const Control& control) {
  while (absl::Now() < time) {
    control.cancelled();
    absl::SleepFor(std::min(time - absl::Now(), absl::Seconds(1)));
  }
}

bool IsRefused(const CompiledEvaluation& compiled) {
  return compiled.submission.build.refusal ||
         (compiled.opponent && compiled.opponent->build.refusal);
}

absl::Status JudgeCompiled(Device& device, CompiledEvaluation& compiled, const HiddenBudget& budget,
                           v1::Verdict& verdict) {
  if (DescribeBinaries(compiled, verdict) == Flow::kStop) return absl::OkStatus();

  // The public seed is in the receipt, so these cases have their own.
  compiled.seed = RandomBytes(32);
  compiled.total_limit = budget.turns;

  // Neither progress nor the moment of a cancellation may tell how far it got.
  const Control unheard;
  Judge judge(device, compiled, unheard, verdict);
  return JudgeCases(judge).status();
}

}  // namespace

HiddenBudget BudgetFor(const Problem& problem, size_t cases, const PublicCosts& costs) {
  const absl::Duration quarter = problem.hidden_time / 4;
  const auto turns = static_cast<int64_t>(cases * UntimedTurnsForEachCase(problem));

  HiddenBudget budget;
  budget.compiling = quarter + kHeadroom * costs.compiling;
  budget.turns = quarter + std::min(kHeadroom * turns * costs.slowest_mean_turn, costs.total_limit);
  budget.turns += kHeadroom * static_cast<int64_t>(cases) * costs.binding;

  // A side can overrun its limit by one turn, which may be as long again. And ending its runner
  // takes a while.
  const absl::Duration one_side = 2 * (budget.turns + turns * costs.slowest_python_time);
  budget.on_device = costs.untrusted_sides * one_side + quarter;
  return budget;
}

absl::StatusOr<HiddenResult> JudgeInSecret(FrontEnd& front_end, SharedDevice& device,
                                           const Problem& problem, const v1::Submission& submission,
                                           const std::vector<Case>& cases,
                                           const HiddenBudget& budget, const Control& control) {
  const BuildRequest settings{
      .origin = Origin::kSubmittedForHiddenCases,
      .deadline = absl::Now() + budget.compiling,
  };
  absl::StatusOr<CompiledEvaluation> compiled = CompileEvaluation(
      front_end, problem, submission, cases, settings, /*timed=*/false, device.emulated());

  // A compiler that ran into the deadline takes a moment to end. Only one that was held takes
  // longer, and has then left no time for the next.
  const absl::Time compiled_by = settings.deadline + problem.hidden_time / 8;
  const bool is_refused = compiled.ok() && IsRefused(*compiled);
  if (is_refused && absl::Now() > compiled_by) compiled = Disturbed("a compiler was held");
  SleepUntil(compiled_by, control);

  // The device is held for the whole time, or the next evaluation's wait would tell.
  v1::Verdict verdict;
  const absl::Status status = device.Use(control, [&](Device& held) {
    held.Quiesce();
    const absl::Time start = absl::Now();

    absl::Status result =
        compiled.ok() ? JudgeCompiled(held, *compiled, budget, verdict) : compiled.status();
    result.Update(held.DiscardMemory());

    // A pack's Python can overrun, and is then seen only to the next multiple.
    SleepUntil(start + absl::Ceil(absl::Now() - start, budget.on_device), control);
    return result;
  });

  if (IsDisturbed(status)) return Disturbed("the hidden cases were disturbed");
  if (!status.ok()) return Internal("the hidden cases could not be run");
  return HiddenResult{Passes(verdict.outcome()), verdict.failure().side()};
}

}  // namespace kernseal
