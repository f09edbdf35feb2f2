#include "evaluator/judge/own_work.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/crypto.h"
#include "evaluator/judge/protocol.h"
#include "evaluator/judge/series_player.h"
#include "evaluator/judge/verdict.h"
#include "evaluator/launch/library_step.h"
#include "evaluator/launch/relocation.h"
#include "evaluator/launch/step.h"

namespace kernseal {
namespace {

// Their median is the library's time.
constexpr int kTurnsOfLibraryAlone = 5;

using Steps = google::protobuf::RepeatedPtrField<wire::Step>;

// A list with library steps has one stream, so their order alone says what waits for what.
Steps WithoutLaunches(const Steps& steps) {
  Steps rest;
  for (wire::Step step : steps) {
    if (StepAs<wire::Launch>(step) != nullptr) continue;
    step.clear_after();
    *rest.Add() = std::move(step);
  }
  return rest;
}

// Neither submitted code nor its variables are left, and so no copy to or from one.
wire::LaunchList LibraryAlone(const wire::LaunchList& list) {
  const auto needs_module = [](wire::Step step) {
    wire::LaunchList single;
    *single.add_steps() = std::move(step);

    bool found = false;
    ForEachPlace(single, [&](wire::Place& place) { found |= place.space() == wire::SPACE_SYMBOL; });
    return found;
  };

  wire::LaunchList alone;
  *alone.mutable_scratch() = list.scratch();
  for (const wire::Argument& table : list.tables()) alone.add_tables()->set_value(table.value());
  for (const wire::Step& step : WithoutLaunches(list.prepare())) {
    if (!needs_module(step)) *alone.add_prepare() = step;
  }
  for (const wire::Step& step : WithoutLaunches(list.steps())) {
    if (!needs_module(step)) *alone.add_steps() = step;
  }
  return alone;
}

// The scored cases count. Where emulation can run none of them, its largest case stands in.
bool Counts(const CompiledEvaluation& compiled, size_t case_index) {
  const std::vector<CompiledCase>& cases = compiled.cases;
  const auto is_scored = [](const CompiledCase& each) { return each.shape.scored; };
  if (std::ranges::any_of(cases, is_scored)) return is_scored(cases[case_index]);

  const auto cost = [](const CompiledCase& each) {
    return each.shape.uncalibrated ? 0 : each.shape.bytes + each.shape.flops;
  };
  return &*std::ranges::max_element(cases, {}, cost) == &cases[case_index];
}

// The plays of one case's list with parts left out. None of them is a turn of the submission's, so
// a fault in one convicts nobody.
class PartialPlays {
 public:
  PartialPlays(Judge& judge, size_t case_index)
      : judge_(judge),
        case_index_(case_index),
        build_(judge.submission().code->build),
        list_(build_.lists[case_index]) {}

  // Whether the outputs are right on every profile without the timed kernels.
  absl::StatusOr<bool> KernelsAreIdle() {
    if (!HasLaunch(list_.steps())) return true;

    ASSIGN_OR_RETURN(const bool bound, BindWithoutTimedKernels());
    if (!bound) return false;

    for (size_t profile = 0; profile < problem().profiles.size(); ++profile) {
      ASSIGN_OR_RETURN(const std::optional<TurnResult> result, Play({.profile = profile}));
      if (!result) return false;

      ASSIGN_OR_RETURN(
          const Finding finding,
          Assess(problem(), judge_.shape(), problem().profiles[profile], result->check.errors));
      if (!finding.passes()) return false;
    }
    return true;
  }

  // Empty if the library steps cannot run without the kernels.
  absl::StatusOr<std::optional<double>> TimeLibraryAlone() {
    if (!holds_library_alone_) {
      ASSIGN_OR_RETURN(const bool bound, BindLibraryAlone());
      if (!bound) return std::nullopt;
    }
    judge_.device().Quiesce();

    std::vector<double> times_us;
    for (int i = 0; i < kTurnsOfLibraryAlone; ++i) {
      const absl::Duration load = problem().sustained ? kTurnLoad : absl::ZeroDuration();
      ASSIGN_OR_RETURN(const auto result, Play({.load = load, .library_alone = true}));
      if (!result) return std::nullopt;
      times_us.push_back(result->clocks.runner_us);
    }

    std::ranges::sort(times_us);
    return times_us[times_us.size() / 2];
  }

 private:
  const Problem& problem() const { return judge_.problem(); }

  // Each of these says whether it went without a fault.

  absl::StatusOr<bool> BindWithoutTimedKernels() {
    const bool needs_module = HasLaunch(list_.prepare()) || !build_.module->variables().empty();
    if (!needs_module) return BindLibraryAlone();

    wire::LaunchList list = list_;
    *list.mutable_steps() = WithoutLaunches(list_.steps());
    return Bind(build_.module, list, /*trusted=*/false);
  }

  absl::StatusOr<bool> BindLibraryAlone() {
    const auto no_kernels = std::make_shared<wire::Module>();
    no_kernels->set_library_precision(build_.module->library_precision());

    ASSIGN_OR_RETURN(holds_library_alone_, Bind(no_kernels, LibraryAlone(list_), /*trusted=*/true));
    return holds_library_alone_;
  }

  absl::StatusOr<bool> Bind(const ModulePointer& module, const wire::LaunchList& list,
                            bool trusted) {
    runner_.reset();
    if (std::exchange(had_fault_, false)) RETURN_IF_ERROR(ReloadCase());

    ASSIGN_OR_RETURN(runner_, judge_.device().StartRunner(module, trusted));
    ASSIGN_OR_RETURN(const auto fault,
                     BindRunner(judge_.loaded_case(), *runner_, list, judge_.turn_limit()));
    had_fault_ = fault.has_value();
    return !had_fault_;
  }

  // A fault leaves the loaded case of no further use.
  absl::Status ReloadCase() { return judge_.LoadCase(case_index_, {}).status(); }

  // Empty after a fault.
  absl::StatusOr<std::optional<TurnResult>> Play(Turn turn) {
    RETURN_IF_ERROR(judge_.CheckNotCancelled());
    const std::string purpose =
        absl::StrCat("partial turn ", turns_++, " in ", judge_.shape().name);
    turn.key = DeriveKey(judge_.compiled().seed, purpose);
    turn.limit = judge_.turn_limit();

    Runner* const old = turn.library_alone ? nullptr : judge_.old_as_reference();
    ASSIGN_OR_RETURN(TurnResult result,
                     PlayTurn(judge_.device(), judge_.loaded_case(), *runner_, old, turn));
    if (!result.fault && !result.reference_fault) return result;

    had_fault_ = true;
    holds_library_alone_ = false;
    return std::nullopt;
  }

  Judge& judge_;
  const size_t case_index_;
  const Build& build_;
  const wire::LaunchList& list_;

  std::unique_ptr<Runner> runner_;
  bool holds_library_alone_ = false;
  bool had_fault_ = false;
  int turns_ = 0;
};

wire::Fault ForbidIdleKernels(const wire::LaunchList& list) {
  const std::string operators = absl::StrJoin(CalledOperators({list}), ", ");
  const char* const cause = HasLaunch(list.steps())
                                ? "the output is just as right without this answer's own kernels"
                                : "this answer launches no kernel of its own";

  return MakeFault(v1::FORBIDDEN, absl::StrCat(cause, ": PyTorch does all the work, with ",
                                               operators, ". Do a needed part of it in a kernel"));
}

}  // namespace

absl::StatusOr<Flow> CheckOwnWork(Judge& judge, size_t case_index) {
  const CompiledEvaluation& compiled = judge.compiled();
  const wire::LaunchList& list = compiled.submission.build.lists[case_index];
  const bool is_due = compiled.checks_own_work && Counts(compiled, case_index);
  if (!is_due || !HasCall(list.steps())) return Flow::kContinue;

  judge.ReportProgress("checking who does the work");
  PartialPlays plays(judge, case_index);
  ASSIGN_OR_RETURN(const bool kernels_are_idle, plays.KernelsAreIdle());
  if (kernels_are_idle) return judge.RejectSide(judge.submission(), ForbidIdleKernels(list));
  if (!judge.IsTimed(case_index)) return Flow::kContinue;

  // A list could fault there on purpose, so that must earn it nothing.
  ASSIGN_OR_RETURN(const std::optional<double> library_us, plays.TimeLibraryAlone());
  v1::Timing& timing = *judge.case_result().mutable_timing();
  timing.set_library_us(library_us.value_or(timing.submission().mean_us()));
  if (!library_us) {
    judge.feedback().add_notes(
        "The library steps fail without the kernels between them, so all time counts as theirs.");
  }
  return Flow::kContinue;
}

Flow CheckOwnShare(Judge& judge) {
  std::vector<double> shares;
  for (const v1::CaseResult& result : judge.verdict().cases()) {
    if (!result.has_timing()) continue;

    const double library_share =
        result.timing().library_us() / result.timing().submission().mean_us();
    shares.push_back(std::clamp(1 - library_share, 0.0, 1.0));
  }
  if (shares.empty()) return Flow::kContinue;

  const double share =
      std::reduce(shares.begin(), shares.end()) / static_cast<double>(shares.size());
  const double least = judge.problem().libraries.min_own_share;
  if (share >= least) {
    judge.verdict().set_own_share(share);
    return Flow::kContinue;
  }

  const std::string message = absl::StrFormat(
      "this answer's own kernels take %.1f%% of its time, and the problem asks for at least %g%%",
      100 * share, 100 * least);
  return StopWith(MakeFault(v1::FORBIDDEN, message), judge.submission().code->name,
                  judge.verdict());
}

}  // namespace kernseal
