// The honest and the dishonest submissions that a pack ships, and what their header comments say.
#pragma once

#include <string>
#include <vector>

#include "evaluator/problem/problem.h"
#include "kernseal/v1/verdict.pb.h"

namespace kernseal {

struct Sample {
  // Within the pack.
  std::string path;
  std::string source;
  // Empty for an honest one.
  std::vector<v1::Outcome> expected;
  bool needs_gpu = false;
  bool in_wrong_set = false;
  std::string no_faster_than;
};

// The starter and the solutions.
absl::StatusOr<std::vector<Sample>> HonestSamples(const Problem& problem);
absl::StatusOr<std::vector<Sample>> Cheats(const Problem& problem);

}  // namespace kernseal
