// Matches jobs to the workers that can do them.
#pragma once

#include "evaluator/problem/problem.h"
#include "kernseal/v1/worker.pb.h"
#include "server/store/equipment.h"

namespace kernseal {

// The least that a worker must have to judge the submission.
Equipment NeedsOf(const Problem& problem, const v1::Submission& submission);

Equipment EquipmentOf(const v1::RegisterRequest& worker);

}  // namespace kernseal
