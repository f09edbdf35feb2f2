#include "evaluator/judge/wrong_set.h"

#include <algorithm>
#include <cmath>

namespace kernseal {
namespace {

using Kind = Flaw::Kind;

int OperandBits(Precision precision) {
  constexpr int kBits[] = {52, 23, 10, 10, 7, 3};
  return kBits[static_cast<size_t>(precision)];
}

// 0 if no input is floating-point.
int WidestInputBits(const Problem& problem) {
  int bits = 0;
  for (const Tensor& tensor : problem.tensors) {
    if (tensor.is_input() && IsFloat(tensor.type))
      bits = std::max(bits, FormatOf(tensor.type).mantissa_bits);
  }
  return bits;
}

void AddSpoiltOutputs(const Problem& problem, const CompiledCase& compiled, size_t output,
                      std::vector<WrongAnswer>& set) {
  const std::string& name = problem.tensors[output].name;
  set.push_back(
      {"zeros in " + name, "zeros pass for " + name, {.kind = Kind::kZeros, .output = output}});
  const Flaw tile{.kind = Kind::kDroppedTile, .output = output};
  set.push_back({"a dropped tile of " + name, "a dropped tile of " + name + " passes", tile});
  if (compiled.projection.module != nullptr)
    set.push_back({"a dropped tile, sampled", "the projection misses a dropped tile", tile, false});
  for (size_t input = 0; input < problem.tensors.size(); ++input) {
    const Tensor& tensor = problem.tensors[input];
    if (!tensor.is_input() || tensor.type != problem.tensors[output].type ||
        compiled.shape.extents[input].elements < compiled.shape.extents[output].elements) {
      continue;
    }
    const std::string copy = absl::StrCat("a copy of ", tensor.name, " as ", name);
    set.push_back(
        {copy, copy + " passes", {.kind = Kind::kCopyOfInput, .input = input, .output = output}});
  }
}

}  // namespace

std::vector<WrongAnswer> WrongSet(const Problem& problem, const CompiledCase& compiled) {
  std::vector<WrongAnswer> set;
  for (const size_t output : Outputs(problem)) AddSpoiltOutputs(problem, compiled, output, set);
  set.push_back({"a constant", "a constant passes", {.kind = Kind::kConstant}});
  for (size_t input = 0; input < problem.tensors.size(); ++input) {
    const std::string& name = problem.tensors[input].name;
    if (!problem.tensors[input].is_input() || problem.tensors[input].inert) continue;
    set.push_back({"the answer for another " + name,
                   "the output ignores the input " + name,
                   {.kind = Kind::kOtherInput, .input = input}});
  }
  const int bits = std::min(OperandBits(problem.precision), WidestInputBits(problem));
  for (const int lower : {23, 10, 7, 3, 1}) {
    if (lower >= bits || problem.rule.allow_lower_precision) continue;
    const std::string name = absl::StrCat("inputs rounded to ", lower, " mantissa bits");
    set.push_back({name,
                   "the next lower precision passes (" + name + ")",
                   {.kind = Kind::kCoarseInputs, .mantissa_bits = lower}});
    break;
  }
  return set;
}

std::optional<Flaw> DeclaredRounding(const Problem& problem) {
  const int bits = OperandBits(problem.precision);
  if (bits >= WidestInputBits(problem)) return std::nullopt;
  return Flaw{.kind = Kind::kCoarseInputs, .mantissa_bits = bits};
}

double AccumulationUnit(Precision precision) {
  return precision == Precision::kFp64 ? 0x1p-52 : 0x1p-23;
}

double LargestHonestError(Precision precision) {
  return std::min(std::ldexp(8192.0, -OperandBits(precision)), 0.5);
}

}  // namespace kernseal
