// Matches jobs to the workers that can do them.
#pragma once

#include "evaluator/problem/problem.h"
#include "kernseal/v1/worker.pb.h"
#include "server/store/equipment.h"
#include "server/store/jobs.h"

namespace kernseal {

// The least that a worker must have to judge the submission.
Equipment NeedsOf(const Problem& problem, const v1::Submission& submission);

Equipment EquipmentOf(const v1::RegisterRequest& worker);

// Of the workers in service. Empty while there are none.
std::vector<std::string> LanguagesThatAllLack(std::vector<KnownWorker> workers, absl::Time now);

}  // namespace kernseal
