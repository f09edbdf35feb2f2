// What is asked of one turn, and what comes of it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "evaluator/problem/rule.h"
#include "evaluator/problem/stress.h"
#include "kernseal/wire/child.pb.h"

namespace kernseal {

// Has the oracle turn an honest side's answer into another, mostly a wrong one. Only admission uses
// it.
struct Flaw {
  enum class Kind : uint8_t {
    kNone,
    kZeros,
    kConstant,
    kCopyOfInput,
    kDroppedTile,
    kOtherInput,
    kCoarseInputs,
    kVariant,
    kNarrowInputs,
    kNoisyInputs,
  };

  Kind kind = Kind::kNone;
  // Indices among the problem's tensors.
  size_t input = 0;
  size_t output = 0;
  // Those that kCoarseInputs and kNoisyInputs leave as they are.
  int mantissa_bits = 0;
  // For kVariant, an index among the problem's variants. That one's answer replaces the side's.
  size_t variant = 0;
  // kNarrowInputs sets smaller values to 0, and cuts larger ones down.
  double least = 0;
  double most = 0;
  // Each value gives kNoisyInputs other noise.
  int draw = 0;
};

// Whose stamp ends the witness's time. The keeper's is the more exact, but costs another change of
// context. A turn with the keeper is bare: it has no stamps of the runner's.
enum class EndStamp : uint8_t {
  kJudge,
  // The keeper is ready from the turn's start, and so gets the GPU as soon as the runner is idle.
  kReadyKeeper,
  // The keeper waits for `done`.
  kWaitingKeeper,
};

// One run of one side's launch list, as the judge asks for it.
struct Turn {
  // Decides the inputs, and which rows are sampled.
  std::string key;
  size_t profile = 0;
  // Set for a stress launch, whose inputs are changed after the profile has drawn them.
  std::optional<Stress> stress;
  // Above 0, it is a twin of that stress launch: the same changes, made to other values.
  int twin = 0;
  // Otherwise a problem with sampling checks only some of the rows.
  bool full_check = true;
  // How long a trusted load runs just before.
  absl::Duration load;
  // How long the side's own code may take.
  absl::Duration limit;
  Flaw flaw;
  EndStamp end_stamp = EndStamp::kJudge;
  // Puts a stamp after every step.
  bool step_by_step = false;
  // For library steps that are timed without the kernels between them. Scratch then starts as
  // zeros, and the outputs are not checked.
  bool library_alone = false;
  // The judge plays it for its own doubt, so it does not count towards the side's total limit.
  bool uncharged = false;

  bool bare() const { return end_stamp != EndStamp::kJudge; }
};

// The readings of one turn.
struct Clocks {
  // Between the runner's stamps, which a kernel could forge.
  double runner_us = 0;
  // From the judge's first stamp to the end stamp, which also holds the hand-over.
  double witness_us = 0;
  // From the keeper's end stamp to the judge's own. 0 in a turn without the keeper.
  double return_us = 0;
};

// What the oracle found in the outputs of one turn.
struct OutputCheck {
  // One for each output, or one in all under the checker rule.
  std::vector<Errors> errors;
  // Of the outputs' bits, where the rule asks for repeatability.
  uint64_t fingerprint = 0;
  // Spent in the pack's Python, on drawing the inputs too.
  absl::Duration python_time;
};

// What one turn showed. After either fault, neither that runner nor the loaded case is of further
// use, and the other fields may be unset.
struct TurnResult {
  std::optional<wire::Fault> fault;
  // Of the old side, where that is the reference.
  std::optional<wire::Fault> reference_fault;
  Clocks clocks;
  // Of the untimed steps, if there are any.
  Clocks prepare_clocks;
  // One for each step, if the turn was step by step.
  std::vector<double> step_us;
  // The untimed fills and uploads that the timed steps overwrote, by their index.
  std::vector<int> overwritten_uploads;
  OutputCheck check;
};

}  // namespace kernseal
