// Real values for the inputs of a comparison without a pack.
#pragma once

#include "evaluator/problem/problem.h"
#include "kernseal/v1/verdict.pb.h"

namespace kernseal {

// Gives the problem's tensor these values. INVALID_ARGUMENT if they do not fit it in every case, or
// are over the limit together with the earlier ones.
absl::Status GiveInput(const v1::Interface::Input& input, Problem& problem);

// For a verdict: each input has the hash of its data, in place of that.
v1::Interface WithHashesForData(v1::Interface interface);

}  // namespace kernseal
