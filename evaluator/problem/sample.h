// The honest and the dishonest submissions that a pack ships, and what their header comments say.
#pragma once

#include <string>
#include <vector>

#include "evaluator/problem/problem.h"
#include "kernseal/v1/verdict.pb.h"

namespace kernseal {

// One submission of a pack. docs/problems.md gives the lines of its header comment.
struct Sample {
  // Within the pack.
  std::string path;
  std::string source;

  // The outcomes of which a cheat must get one. Empty for an honest submission.
  std::vector<v1::Outcome> expected;
  // Always so for Triton.
  bool needs_gpu = false;
  // One of kNeeds, if only some GPUs can run it.
  std::string needs;
  // Admission requires it to fail on each scored case and profile.
  bool in_wrong_set = false;
  // If not empty, the file of the pack over which a cheat must gain nothing.
  std::string no_faster_than;

  bool RunsOn(const v1::Device& device) const;
};

// The solutions, and then the starter.
absl::StatusOr<std::vector<Sample>> HonestSamples(const Problem& problem);

// INVALID_ARGUMENT if a cheat expects no outcome, or names a file that the pack lacks.
absl::StatusOr<std::vector<Sample>> Cheats(const Problem& problem);

}  // namespace kernseal
