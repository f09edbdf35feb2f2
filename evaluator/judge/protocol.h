// The protocol: what happens in an evaluation and in a turn, and in what order. Start here.
#pragma once

#include "evaluator/judge/evaluation.h"
#include "evaluator/judge/judge.h"

namespace kernseal {

// One evaluation, from the request to the outcome.
absl::StatusOr<Flow> RunEvaluation(Evaluation& evaluation);

// Its part on the device, which must be acquired. Adds the cases, the outcome and any score to the
// judge's verdict.
absl::StatusOr<Flow> JudgeCases(Judge& judge);

// One turn of the loaded case, judged and written down. Unless it has a key, it gets a new one.
absl::StatusOr<Flow> PlayJudgedTurn(Judge& judge, Side& side, Turn turn);

// Gives a runner its launch list for a case. `limit` is for any of its own code that this runs.
MaybeFault BindRunner(LoadedCase& loaded, Runner& runner, const wire::LaunchList& list,
                      absl::Duration limit);

// One turn of a bound runner, measured but not judged. `old` is the old side's runner where that is
// the reference, and otherwise null.
absl::StatusOr<TurnResult> PlayTurn(Device& device, LoadedCase& loaded, Runner& runner, Runner* old,
                                    const Turn& turn);

}  // namespace kernseal
