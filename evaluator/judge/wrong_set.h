// The wrong answers that every problem must refuse, and the precisions that define them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "evaluator/device/oracle.h"

namespace kernseal {

// One way in which admission has the oracle spoil an honest answer.
struct WrongAnswer {
  std::string name;
  // What it means if this passes.
  std::string objection;
  Flaw flaw;
  // As in Turn.
  bool full_check = true;
};

// Those that apply to this case.
std::vector<WrongAnswer> WrongSet(const Problem& problem, const CompiledCase& compiled);

// Where the precision class allows operands narrower than the inputs: that rounding, which is
// honest.
std::optional<Flaw> DeclaredRounding(const Problem& problem);

// Inputs with noise in their last few bits, for a calibrated problem in fp32 or fp64. Where that
// moves an output far, so can an honest kernel's own rounding.
std::optional<Flaw> SlightNoise(const Problem& problem);

// The relative size of the last bit that the class accumulates in.
double AccumulationUnit(Precision precision);

// No honest kernel of the class errs by more, in units of the scale.
double LargestHonestError(Precision precision);

}  // namespace kernseal
