#include "evaluator/judge/trials.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <future>
#include <thread>

#include "absl/time/clock.h"
#include "base/crypto.h"
#include "base/limits.h"
#include "evaluator/judge/protocol.h"
#include "evaluator/judge/verdict.h"

namespace kernseal {
namespace {

// The median of this many turns is a candidate's time in a case.
constexpr int kTrialTurns = 7;
// After this many, one that is so much slower than the best is dropped. Untimed trials end there.
constexpr int kLeastTrialTurns = 2;
constexpr double kHopelessSlowdown = 1.3;

void NoteForAllOpenCases(Candidate& candidate, const std::string& note) {
  for (Candidate::Result& result : candidate.results) {
    if (!result.time_us && result.note.empty()) result.note = note;
  }
}

// The recorder takes another configuration where the one that was asked for does not fit.
bool HasItsConfiguration(const Candidate& candidate, size_t case_index) {
  return std::ranges::any_of(candidate.code->build.tunables, [&](const wire::Tunable& tunable) {
    return tunable.name() == candidate.choice.name() &&
           std::cmp_equal(tunable.scope(), case_index) &&
           tunable.chosen() == candidate.choice.index();
  });
}

// As when a side does not use a swept define.
bool AreBuiltAlike(const Candidate& one, const Candidate& other, size_t case_index) {
  const Build& first = one.code->build;
  const Build& second = other.code->build;
  return first.module->digest() == second.module->digest() &&
         first.lists[case_index].SerializeAsString() ==
             second.lists[case_index].SerializeAsString();
}

void NoteWhatNeedsNoTrial(Candidate& candidate, std::span<const Candidate> earlier) {
  for (size_t i = 0; i < candidate.results.size(); ++i) {
    const auto was_tried_alike = [&](const Candidate& other) {
      return other.results[i].time_us && AreBuiltAlike(candidate, other, i);
    };

    if (!HasItsConfiguration(candidate, i)) {
      candidate.results[i].note = "it does not fit this GPU or this case";
    } else if (std::ranges::any_of(earlier, was_tried_alike)) {
      candidate.results[i].note = kBuildsTheSame;
    }
  }
}

// A kernel that forges these stamps only spoils its own choice. `time_us` is set unless it stops.
absl::StatusOr<Flow> TimeTrial(Judge& judge, Side& side, double best_us, bool is_timed,
                               std::optional<double>& time_us) {
  std::vector<double> times;
  for (int i = 0; i < kTrialTurns; ++i) {
    const size_t profile = i % judge.problem().profiles.size();
    RETURN_IF_STOPPED(PlayJudgedTurn(judge, side, {.profile = profile, .full_check = i == 0}));
    times.push_back(side.played.back().clocks.runner_us);

    const bool is_hopeless = std::ranges::min(times) > kHopelessSlowdown * best_us;
    if (i + 1 >= kLeastTrialTurns && (is_hopeless || !is_timed)) break;
  }

  time_us = is_timed ? stats::Median(times) : 0;
  return Flow::kContinue;
}

}  // namespace

bool MayBePassedOver(v1::Outcome outcome) {
  return outcome == v1::COMPILE_ERROR || outcome == v1::INVALID_PLAN || outcome == v1::TIME_LIMIT;
}

Trials::Trials(FrontEnd& front_end, SharedDevice& device, const v1::Submission& submission,
               CompiledEvaluation base, const Control& control)
    : front_end_(front_end),
      device_(device),
      submission_(submission),
      base_(std::move(base)),
      control_(control) {}

absl::StatusOr<Flow> Trials::Run(std::vector<Candidate>& candidates, v1::Verdict& verdict,
                                 const Candidate*& at_fault) {
  RETURN_IF_ERROR(BuildAll(candidates));
  best_us_.assign(base_.cases.size(), INFINITY);

  for (size_t i = 0; i < candidates.size(); ++i) {
    Candidate& candidate = candidates[i];
    candidate.results.resize(base_.cases.size());
    if (!candidate.code || SpentOnSideOf(candidate).on_device > limits::kTuningDeviceTime) {
      NoteForAllOpenCases(candidate, "left out, since the time for tuning was spent");
      continue;
    }
    if (!candidate.code->build.refusal) {
      NoteWhatNeedsNoTrial(candidate, std::span(candidates).first(i));
    }

    verdict = BlankVerdict(*base_.problem, device_.info(), base_.seed);
    ASSIGN_OR_RETURN(const Flow flow, Try(candidate, verdict));
    if (flow == Flow::kContinue) continue;

    if (!MayBePassedOver(verdict.outcome()) && verdict.outcome() != v1::UNSUPPORTED) {
      at_fault = &candidate;
      return Flow::kStop;
    }
    NoteForAllOpenCases(candidate, verdict.feedback().message());
  }
  return Flow::kContinue;
}

absl::Status Trials::BuildAll(std::vector<Candidate>& candidates) {
  if (candidates.empty()) return absl::OkStatus();
  Spent& spent = SpentOnSideOf(candidates[0]);

  std::vector<Case> cases;
  for (const CompiledCase& each : base_.cases) cases.push_back(each.shape);

  const absl::Time start = absl::Now();
  const absl::Time end = start + limits::kTuningCompileTime - spent.compiling;
  std::atomic<size_t> next = 0;

  const auto build_while_there_is_time = [&]() -> absl::Status {
    for (size_t i = next++; i < candidates.size() && absl::Now() < end; i = next++) {
      if (control_.cancelled()) return absl::CancelledError("the evaluation was cancelled");
      const v1::Choice& choice = candidates[i].choice;
      const std::string& side = choice.old() ? base_.opponent->name : base_.submission.name;

      v1::Submission configured = submission_;
      *configured.add_choices() = choice;
      ASSIGN_OR_RETURN(candidates[i].code,
                       CompileFiles(front_end_, *base_.problem, configured, choice.old(), cases,
                                    side, {.cancelled = control_.cancelled}));
    }
    return absl::OkStatus();
  };

  const size_t cores = std::max(std::thread::hardware_concurrency(), 1U);
  std::vector<std::future<absl::Status>> builders(std::min(cores, candidates.size()));
  for (auto& builder : builders)
    builder = std::async(std::launch::async, build_while_there_is_time);

  absl::Status status;
  for (auto& builder : builders) status.Update(builder.get());
  spent.compiling += absl::Now() - start;
  return status;
}

absl::StatusOr<Flow> Trials::Try(Candidate& candidate, v1::Verdict& verdict) {
  const Build& build = candidate.code->build;
  if (build.refusal) return StopWith(*build.refusal, candidate.code->name, verdict);

  const auto is_open = [](const Candidate::Result& result) { return result.note.empty(); };
  if (std::ranges::none_of(candidate.results, is_open)) return Flow::kContinue;

  // A side whose first configuration was refused may be needed as the reference.
  CompiledSide& standing = candidate.choice.old() ? *base_.opponent : base_.submission;
  if (standing.build.refusal) standing = *candidate.code;

  // No turn of a trial has the inputs of another, or of a turn that is scored.
  CompiledEvaluation trial = base_;
  trial.seed = DeriveKey(base_.seed, absl::StrCat("trial ", trials_++));
  (candidate.choice.old() ? *trial.opponent : trial.submission) = *candidate.code;
  DescribeBinary(
      build, candidate.choice.old() ? *verdict.mutable_baseline() : *verdict.mutable_submission());

  return Play(trial, candidate, verdict);
}

absl::StatusOr<Flow> Trials::Play(const CompiledEvaluation& trial, Candidate& candidate,
                                  v1::Verdict& verdict) {
  const auto play_each_case = [&](Judge& judge) -> absl::StatusOr<Flow> {
    Side& side = candidate.choice.old() ? judge.opponent() : judge.submission();
    std::vector<Side*> sides = {&side};
    if (judge.problem().judged_by_old && !candidate.choice.old())
      sides.push_back(&judge.opponent());

    for (size_t i = 0; i < judge.case_count(); ++i) {
      Candidate::Result& result = candidate.results[i];
      if (!result.note.empty()) continue;

      RETURN_IF_STOPPED(judge.LoadCase(i, sides));
      RETURN_IF_STOPPED(TimeTrial(judge, side, best_us_[i], trial.timed, result.time_us));
      best_us_[i] = std::min(best_us_[i], *result.time_us);
    }
    return Flow::kContinue;
  };

  Flow flow = Flow::kStop;
  device_.ExpectRunner(*candidate.code->build.module);
  RETURN_IF_ERROR(device_.Use(control_, [&](Device& device) -> absl::Status {
    const absl::Time start = absl::Now();
    Judge judge(device, trial, control_, verdict);
    ASSIGN_OR_RETURN(flow, play_each_case(judge));

    SpentOnSideOf(candidate).on_device += absl::Now() - start;
    return absl::OkStatus();
  }));
  return flow;
}

}  // namespace kernseal
