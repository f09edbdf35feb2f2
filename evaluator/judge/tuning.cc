#include "evaluator/judge/tuning.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_join.h"
#include "evaluator/judge/trials.h"
#include "evaluator/problem/sweeps.h"

namespace kernseal {
namespace {

constexpr char kAboutAnIdleSweep[] =
    "The sweep had no effect: every combination builds the same. If the source defines a swept "
    "name itself, put that line within #ifndef.";

// The scored cases. Where there is none, as under emulation, the largest that has limits.
std::vector<size_t> CasesToTuneOn(const std::vector<CompiledCase>& cases) {
  std::vector<size_t> scored;
  for (size_t i = 0; i < cases.size(); ++i) {
    if (cases[i].shape.scored) scored.push_back(i);
  }
  if (!scored.empty()) return scored;

  const auto size = [](const CompiledCase& each) {
    return each.shape.uncalibrated ? 0 : each.shape.bytes;
  };
  return {static_cast<size_t>(std::ranges::max_element(cases, {}, size) - cases.begin())};
}

void KeepOnlyCases(const std::vector<size_t>& indices, Build& build) {
  std::vector<wire::LaunchList> lists;
  std::vector<wire::Tunable> tunables;

  for (size_t i = 0; i < indices.size(); ++i) {
    if (!build.refusal) lists.push_back(build.lists[indices[i]]);
    for (const wire::Tunable& tunable : build.tunables) {
      if (std::cmp_equal(tunable.scope(), indices[i])) {
        tunables.emplace_back(tunable).set_scope(static_cast<int32_t>(i));
      }
    }
  }

  build.lists = std::move(lists);
  build.tunables = std::move(tunables);
}

CompiledEvaluation ForTrials(CompiledEvaluation compiled) {
  const std::vector<size_t> indices = CasesToTuneOn(compiled.cases);

  std::vector<CompiledCase> cases;
  cases.reserve(indices.size());
  for (const size_t index : indices) cases.push_back(compiled.cases[index]);
  compiled.cases = std::move(cases);

  KeepOnlyCases(indices, compiled.submission.build);
  if (compiled.opponent) KeepOnlyCases(indices, compiled.opponent->build);
  return compiled;
}

// Whether no other configuration could mend its refusal.
bool IsRefusedForGood(const Build& build) {
  return build.refusal && (build.tunables.empty() || !MayBePassedOver(build.refusal->outcome()));
}

// Something to tune, over all cases of the trials.
struct Knob {
  bool old = false;
  std::string name;
  // By index. It has those that any case offers.
  std::map<int32_t, std::string> configurations;
};

// In the order in which the side meets them.
std::vector<Knob> KnobsOf(const Build& build, bool is_old, const v1::Submission& submission) {
  std::vector<Knob> knobs;
  for (const wire::Tunable& tunable : build.tunables) {
    const auto is_its_choice = [&](const v1::Choice& choice) {
      return choice.old() == is_old && choice.name() == tunable.name();
    };
    if (std::ranges::any_of(submission.choices(), is_its_choice)) continue;

    auto knob = std::ranges::find(knobs, tunable.name(), &Knob::name);
    if (knob == knobs.end()) knob = knobs.insert(knob, {is_old, tunable.name()});

    for (int32_t i = 0; i < tunable.configurations_size(); ++i) {
      if (!tunable.configurations(i).empty()) knob->configurations[i] = tunable.configurations(i);
    }
  }
  return knobs;
}

std::vector<Candidate> CandidatesFor(const Knob& knob) {
  std::vector<Candidate> candidates;
  for (const auto& [index, text] : knob.configurations) {
    v1::Choice& choice = candidates.emplace_back().choice;
    choice.set_old(knob.old);
    choice.set_name(knob.name);
    choice.set_index(index);
  }
  return candidates;
}

void AddChoice(const Knob& knob, const v1::Choice& choice, Winner& winner) {
  winner.choices.push_back(choice);

  const std::string owner = knob.name == kSweepName ? "" : knob.name + " at ";
  absl::StrAppend(&winner.description, winner.description.empty() ? "" : "; ",
                  knob.old ? "in the old side " : "", owner,
                  knob.configurations.at(choice.index()));
}

// Of equally fast ones, the first. Null if none could be run.
const Candidate* Fastest(const std::vector<Candidate>& candidates, size_t case_index) {
  const Candidate* fastest = nullptr;
  for (const Candidate& candidate : candidates) {
    const std::optional<double>& time_us = candidate.results[case_index].time_us;
    if (time_us && (fastest == nullptr || time_us < fastest->results[case_index].time_us)) {
      fastest = &candidate;
    }
  }
  return fastest;
}

v1::Tuning ReportTuning(const Knob& knob, const std::vector<Candidate>& candidates,
                        const std::string& case_name, size_t case_index) {
  v1::Tuning tuning;
  tuning.set_old(knob.old);
  tuning.set_name(knob.name);
  tuning.set_case_name(case_name);

  const Candidate* const fastest = Fastest(candidates, case_index);
  for (const Candidate& candidate : candidates) {
    v1::Tuning::Trial& trial = *tuning.add_trials();
    trial.set_configuration(knob.configurations.at(candidate.choice.index()));
    trial.set_time_us(candidate.results[case_index].time_us.value_or(0));
    trial.set_note(candidate.results[case_index].note);
    trial.set_chosen(&candidate == fastest);
  }
  return tuning;
}

// As when the source has a #define of its own for each swept name.
bool AllBuildTheSame(const std::vector<Candidate>& candidates) {
  const auto repeats = [](const Candidate& candidate) {
    return std::ranges::all_of(candidate.results, [](const Candidate::Result& result) {
      return result.note == kBuildsTheSame;
    });
  };
  return candidates.size() > 1 && std::all_of(candidates.begin() + 1, candidates.end(), repeats);
}

// `best` has one winner for each case. Those with the same choices become one.
std::vector<Winner> MergeEqual(const std::vector<Winner>& best,
                               const std::vector<CompiledCase>& cases) {
  const auto are_equal = [](const Winner& one, const Winner& other) {
    return std::ranges::equal(one.choices, other.choices,
                              [](const v1::Choice& a, const v1::Choice& b) {
                                return a.SerializeAsString() == b.SerializeAsString();
                              });
  };

  std::vector<Winner> winners;
  for (const Winner& winner : best) {
    const auto is_this = [&](const Winner& other) { return are_equal(winner, other); };
    if (std::ranges::any_of(winners, is_this)) continue;

    Winner& merged = winners.emplace_back(winner);
    for (size_t i = 0; i < best.size(); ++i) {
      if (!is_this(best[i])) merged.lost_cases.insert(cases[i].shape.name);
    }
  }
  return winners;
}

}  // namespace

absl::StatusOr<Flow> ChooseWinners(FrontEnd& front_end, SharedDevice& device,
                                   const v1::Submission& submission,
                                   const CompiledEvaluation& compiled, const Control& control,
                                   TuningResult& result, v1::Verdict& verdict) {
  result.winners.resize(1);
  const Build none;
  const bool compares = compiled.opponent && !compiled.opponent->trusted;
  const Build& new_build = compiled.submission.build;
  const Build& old_build = compares ? compiled.opponent->build : none;
  if (new_build.tunables.empty() && old_build.tunables.empty()) return Flow::kContinue;
  if (IsRefusedForGood(new_build) || IsRefusedForGood(old_build)) return Flow::kContinue;

  // The old side comes first, since it may be the new one's reference.
  Trials trials(front_end, device, submission, ForTrials(compiled), control);
  const CompiledEvaluation& base = trials.base();
  std::vector<Knob> knobs =
      KnobsOf(compares ? base.opponent->build : none, /*is_old=*/true, submission);
  std::ranges::move(KnobsOf(base.submission.build, /*is_old=*/false, submission),
                    std::back_inserter(knobs));

  std::vector<Winner> best(base.cases.size());
  for (const Knob& knob : knobs) {
    if (!knob.old && compares && base.opponent->build.refusal) break;
    control.progress("tuning");

    std::vector<Candidate> candidates = CandidatesFor(knob);
    v1::Verdict of_trial;
    const Candidate* at_fault = nullptr;
    ASSIGN_OR_RETURN(const Flow flow, trials.Run(candidates, of_trial, at_fault));
    if (flow == Flow::kStop) {
      result.winners.assign(1, {});
      AddChoice(knob, at_fault->choice, result.winners[0]);
      of_trial.mutable_phases()->Swap(verdict.mutable_phases());
      verdict = std::move(of_trial);
      return Flow::kStop;
    }

    if (knob.name == kSweepName && !knob.old && AllBuildTheSame(candidates)) {
      verdict.mutable_feedback()->add_notes(kAboutAnIdleSweep);
    }

    for (size_t i = 0; i < best.size(); ++i) {
      result.tunings.push_back(ReportTuning(knob, candidates, base.cases[i].shape.name, i));
      if (const Candidate* fastest = Fastest(candidates, i))
        AddChoice(knob, fastest->choice, best[i]);
    }
  }

  result.winners = MergeEqual(best, base.cases);
  return Flow::kContinue;
}

void NameConfiguration(const Winner& winner, v1::Verdict& verdict) {
  if (winner.choices.empty() || !verdict.has_failure()) return;

  verdict.mutable_failure()->mutable_choices()->Add(winner.choices.begin(), winner.choices.end());
  std::string& message = *verdict.mutable_feedback()->mutable_message();
  message = absl::StrCat("with ", winner.description, ": ", message);
}

}  // namespace kernseal
