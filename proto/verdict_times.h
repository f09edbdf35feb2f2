// Takes the times out of a verdict that must give no score.
#pragma once

#include "kernseal/v1/verdict.pb.h"

namespace kernseal {

inline void ClearTimes(v1::Verdict& verdict) {
  verdict.clear_speedup();
  verdict.clear_comparison();
  verdict.clear_own_share();
  verdict.clear_conditions();

  for (v1::CaseResult& result : *verdict.mutable_cases()) result.clear_timing();
  if (!verdict.has_feedback()) return;

  v1::Feedback& feedback = *verdict.mutable_feedback();
  feedback.clear_step_times();
  feedback.clear_old_step_times();
  for (v1::Tuning& tuning : *feedback.mutable_tunings()) {
    for (v1::Tuning::Trial& trial : *tuning.mutable_trials()) trial.clear_time_us();
  }
}

}  // namespace kernseal
