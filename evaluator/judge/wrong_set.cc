#include "evaluator/judge/wrong_set.h"

#include <algorithm>
#include <cmath>

#include "base/limits.h"

namespace kernseal {
namespace {

using Kind = Flaw::Kind;

// The mantissa bits to which inputs may be rounded for a wrong answer, widest first.
constexpr int kCoarserBits[] = {23, 10, 7, 3, 1};

// An honest error is within this many last bits of an operand, and never over half of the scale.
constexpr double kHonestLastBits = 8192;
constexpr double kHonestShareOfScale = 0.5;

// The mantissa bits of the class's operands.
int OperandBits(Precision precision) {
  // For fp64, fp32, tf32, fp16, bf16 and fp8, as Precision orders them.
  constexpr int kBits[] = {52, 23, 10, 10, 7, 3};
  return kBits[static_cast<size_t>(precision)];
}

// 0 if no input is floating-point.
int WidestInputBits(const Problem& problem) {
  int bits = 0;
  for (const Tensor& tensor : problem.tensors) {
    if (!tensor.is_input() || !IsFloat(tensor.type)) continue;
    bits = std::max(bits, FormatOf(tensor.type).mantissa_bits);
  }
  return bits;
}

// The inputs, in order. Of a whole network's weights, only a few from its first to its last, since
// each costs several launches. importer/weights.py picks the same.
std::vector<size_t> InputsToTry(const Problem& problem) {
  std::vector<size_t> inputs;
  std::vector<size_t> weights;
  for (size_t i = 0; i < problem.tensors.size(); ++i) {
    const Tensor& tensor = problem.tensors[i];
    if (tensor.is_input()) (tensor.weight ? weights : inputs).push_back(i);
  }

  const size_t count = std::min(weights.size(), limits::kWeightsTried);
  for (size_t i = 0; i < count; ++i) {
    const size_t place = count == weights.size() ? i : i * (weights.size() - 1) / (count - 1);
    inputs.push_back(weights[place]);
  }

  std::ranges::sort(inputs);
  return inputs;
}

void AddSpoiltOutputs(const Problem& problem, const CompiledCase& compiled, size_t output,
                      std::vector<WrongAnswer>& set) {
  const std::string& name = problem.tensors[output].name;

  const Flaw zeros{.kind = Kind::kZeros, .output = output};
  set.push_back({"zeros in " + name, "zeros pass for " + name, zeros});

  const Flaw tile{.kind = Kind::kDroppedTile, .output = output};
  const std::string dropped = "a dropped tile of " + name;
  set.push_back({dropped, dropped + " passes", tile});

  if (compiled.projection.module != nullptr) {
    set.push_back({.name = "a dropped tile, sampled",
                   .objection = "the projection misses a dropped tile",
                   .flaw = tile,
                   .full_check = false});
  }
}

// Each input that could be copied over the whole of this output.
void AddCopiedInputs(const Problem& problem, const Case& shape, size_t output,
                     std::vector<WrongAnswer>& set) {
  const Tensor& to = problem.tensors[output];
  for (const size_t input : InputsToTry(problem)) {
    const Tensor& from = problem.tensors[input];
    const bool is_long_enough = shape.extents[input].elements >= shape.extents[output].elements;
    if (from.type != to.type || !is_long_enough) continue;

    const std::string name = absl::StrCat("a copy of ", from.name, " as ", to.name);
    const Flaw flaw{.kind = Kind::kCopyOfInput, .input = input, .output = output};
    set.push_back({name, name + " passes", flaw});
  }
}

// The right answer, but for other values of one input.
void AddOtherInputs(const Problem& problem, std::vector<WrongAnswer>& set) {
  for (const size_t input : InputsToTry(problem)) {
    const Tensor& tensor = problem.tensors[input];
    if (tensor.inert) continue;

    set.push_back({.name = "the answer for another " + tensor.name,
                   .objection = "the output ignores the input " + tensor.name,
                   .flaw = {.kind = Kind::kOtherInput, .input = input}});
  }
}

// The answer for inputs in the next precision below the honest one, if there is any.
void AddLowerPrecision(const Problem& problem, std::vector<WrongAnswer>& set) {
  const int honest_bits = std::min(OperandBits(problem.precision), WidestInputBits(problem));
  for (const int bits : kCoarserBits) {
    if (bits >= honest_bits) continue;

    const std::string name = absl::StrCat("inputs rounded to ", bits, " mantissa bits");
    const Flaw flaw{.kind = Kind::kCoarseInputs, .mantissa_bits = bits};
    set.push_back({name, "the next lower precision passes (" + name + ")", flaw});
    return;
  }
}

}  // namespace

std::vector<WrongAnswer> WrongSet(const Problem& problem, const CompiledCase& compiled) {
  std::vector<WrongAnswer> set;
  for (const size_t output : Outputs(problem)) {
    AddSpoiltOutputs(problem, compiled, output, set);
    AddCopiedInputs(problem, compiled.shape, output, set);
  }

  set.push_back({"a constant", "a constant passes", {.kind = Kind::kConstant}});
  AddOtherInputs(problem, set);
  if (!problem.rule.allow_lower_precision) AddLowerPrecision(problem, set);
  return set;
}

std::optional<Flaw> DeclaredRounding(const Problem& problem) {
  const int bits = OperandBits(problem.precision);
  if (bits >= WidestInputBits(problem)) return std::nullopt;
  return Flaw{.kind = Kind::kCoarseInputs, .mantissa_bits = bits};
}

std::optional<Flaw> SlightNoise(const Problem& problem) {
  constexpr int kNoisyBits = 5;

  const int bits = std::min(OperandBits(problem.precision), WidestInputBits(problem));
  const bool is_precise = bits >= OperandBits(Precision::kFp32);
  if (problem.rule.kind != RuleKind::kCalibrated || !is_precise) return std::nullopt;
  return Flaw{.kind = Kind::kNoisyInputs, .mantissa_bits = bits - kNoisyBits};
}

double AccumulationUnit(Precision precision) {
  return precision == Precision::kFp64 ? 0x1p-52 : 0x1p-23;
}

double LargestHonestError(Precision precision) {
  const double from_rounding = std::ldexp(kHonestLastBits, -OperandBits(precision));
  return std::min(from_rounding, kHonestShareOfScale);
}

}  // namespace kernseal
