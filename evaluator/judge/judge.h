// The judge's logic for one evaluation, on any device.
#pragma once

#include "evaluator/judge/trial.h"

namespace kernseal {

// Changes when scores under the old and the new protocol should not be compared.
inline constexpr int kProtocolVersion = 1;

// Adds the outcome, the cases, the score and any failure to the verdict. The device must be
// acquired.
absl::Status Judge(Device& device, const Trial& trial, const Control& control,
                   v1::Verdict& verdict);

// Likewise, but plays only the given turn of the trial's first case.
absl::Status JudgeOneTurn(Device& device, const Trial& trial, const Turn& turn,
                          v1::Verdict& verdict);

}  // namespace kernseal
