// Compiles all that an evaluation runs. None of this needs the device.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "evaluator/device/oracle.h"
#include "evaluator/frontend/front_end.h"
#include "kernseal/v1/service.pb.h"

namespace kernseal {

// The names of the sides. They enter the keys of inputs, and a verdict's failure.
inline constexpr char kSubmissionSide[] = "submission";
inline constexpr char kOldSide[] = "old";
inline constexpr char kBaselineSide[] = "baseline";

// One side's device code and launch lists.
struct CompiledSide {
  std::string name;
  // Only the problem's baseline is. Its failure is ours, and it forges nothing.
  bool trusted = false;
  // With one launch list for each case, or a refusal.
  Build build;
};

// All that the judge needs to play some cases. The problem must outlive it.
struct CompiledEvaluation {
  const Problem* problem = nullptr;
  // Every key and every secret choice follows from it.
  std::string seed;
  std::vector<CompiledCase> cases;
  CompiledSide submission;
  // The baseline, or the old side of a comparison.
  std::optional<CompiledSide> opponent;

  // Whether the scored cases are timed. That needs an opponent.
  bool timed = false;
  v1::Effort effort = v1::EFFORT_STANDARD;
  // One more turn of each timed case, for Feedback.step_times.
  bool step_times = false;
  // A few more turns after a wrong answer, for a note on whether it recurs.
  bool repeats_wrong_turn = false;
  // Whether the submission's kernels must be needed beside its library steps.
  bool checks_own_work = false;
  // Whether the untrusted sides get stress launches. Their misses must then go to the honest set.
  bool stresses = false;
  // Small cases are repeated until each untrusted side has had this many launches.
  int min_launches = 0;

  // For one turn, and for all the turns of one side.
  absl::Duration turn_limit;
  absl::Duration total_limit;
};

// Compiles the submission, its opponent and the pack's own code, side by side. `settings` lacks
// only the files, the scopes and the options. A side's build may hold a refusal. The result has no
// seed yet. `side` is the one that the submission's files play.
absl::StatusOr<CompiledEvaluation> CompileEvaluation(FrontEnd& front_end, const Problem& problem,
                                                     const v1::Submission& submission,
                                                     const std::vector<Case>& cases,
                                                     BuildRequest settings, bool timed,
                                                     bool emulated,
                                                     const std::string& side = kSubmissionSide);

// As above, but only the submission and any old side. The result has no cases and no limits.
absl::StatusOr<CompiledEvaluation> CompileSubmitted(FrontEnd& front_end, const Problem& problem,
                                                    const v1::Submission& submission,
                                                    const std::vector<Case>& cases,
                                                    BuildRequest settings, const std::string& side);

// Compiles the submission's `files` or its `old_files`, with its options and its choices for them.
// The side gets that name.
absl::StatusOr<CompiledSide> CompileFiles(FrontEnd& front_end, const Problem& problem,
                                          const v1::Submission& submission, bool is_old,
                                          const std::vector<Case>& cases, const std::string& name,
                                          BuildRequest settings);

// Compiles the pack's generator, reference, checker and projection for the cases.
absl::StatusOr<std::vector<CompiledCase>> CompileCases(FrontEnd& front_end, const Problem& problem,
                                                       const std::vector<Case>& cases);

absl::StatusOr<CompiledSide> CompileBaseline(FrontEnd& front_end, const Problem& problem,
                                             const std::vector<Case>& cases);

// Compiles untrusted code. `request` has the files. The side's build may hold a refusal.
// `may_call_anything` lifts the problem's rules on libraries.
absl::StatusOr<CompiledSide> CompileSide(FrontEnd& front_end, const Problem& problem,
                                         const std::vector<Case>& cases, std::string name,
                                         BuildRequest request, bool may_call_anything = false);

// How long one turn may take.
absl::Duration TurnLimit(const Problem& problem, bool emulated);

}  // namespace kernseal
