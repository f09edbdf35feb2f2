#include "evaluator/problem/stress.h"

#include <algorithm>
#include <iterator>

#include "base/crypto.h"
#include "evaluator/problem/domain.h"
#include "evaluator/problem/input_changes.h"

// A receipt's key must give the same changes in every release. So do not reorder the draws here,
// and never make two in one expression, whose order a compiler may choose.

namespace kernseal {
namespace {

// In the order of Stress.
constexpr const char* kStressNames[] = {
    "large",
    "small",
    "offset",
    "spikes",
    "spike in each row",
    "ramp",
    "growth",
    "sorted",
    "run at start",
    "run",
    "odd row",
    "odd slice",
    "mostly equal",
    "heavy tail",
    "periodic",
    "run in each row",
    "every size",
    "least",
    "shape",
};

// Only these kinds come on top of another. One more would change what an old key draws.
constexpr uint64_t kKindsOnTop = static_cast<uint64_t>(Stress::kHeavyTail) + 1;
// One launch in this many makes its chief change to each of a few inputs.
constexpr uint64_t kOddsOfAllAtOnce = 3;
constexpr size_t kFewInputs = 4;
// Of several inputs, one launch in this many changes only one, and some of those add a heavy tail.
constexpr uint64_t kOddsOfOneAlone = 2;
constexpr uint64_t kOddsOfATailOnTop = 3;
// Sizes are mixed in each of a few inputs, but for one launch in this many.
constexpr uint64_t kOddsOfSizesInOne = 4;

bool IsGain(Stress kind) {
  return kind == Stress::kLarge || kind == Stress::kSmall || kind == Stress::kLeast;
}

std::vector<size_t> InputsWithADomain(const Problem& problem) {
  std::vector<size_t> inputs;
  for (size_t i = 0; i < problem.tensors.size(); ++i) {
    if (problem.tensors[i].domain) inputs.push_back(i);
  }
  return inputs;
}

// Any of them, but a network's many weights are together no likelier than its other inputs.
size_t ChooseInput(const Problem& problem, std::vector<size_t> inputs, Random& random) {
  const auto is_weight = [&](size_t input) { return problem.tensors[input].weight; };
  const bool prefers_others = random.TossCoin() && !std::ranges::all_of(inputs, is_weight);
  if (prefers_others) std::erase_if(inputs, is_weight);
  return inputs[random.Below(inputs.size())];
}

}  // namespace

std::string NameOf(Stress kind) { return kStressNames[static_cast<size_t>(kind)]; }

std::optional<Stress> StressNamed(const std::string& name) {
  const auto* found = std::ranges::find(kStressNames, name);
  if (found == std::end(kStressNames)) return std::nullopt;
  return static_cast<Stress>(found - std::begin(kStressNames));
}

Change WholeOf(const Tensor& input, const Extent& extent) {
  Change change{.stretch = {.elements = static_cast<uint64_t>(extent.elements)}};
  if (!IsFloat(input.type)) {
    change.lowest = static_cast<double>(extent.low);
    change.highest = static_cast<double>(extent.high - 1);
    return change;
  }

  change.highest = input.domain ? input.domain->most : FormatOf(input.type).max;
  change.lowest = input.domain && input.domain->positive ? 0 : -change.highest;
  return change;
}

StressPlan PlanStress(const Problem& problem, const Case& shape, size_t profile, Stress kind,
                      const std::string& key) {
  StressPlan plan;
  const std::vector<size_t> inputs = InputsWithADomain(problem);
  if (kind == Stress::kShape || inputs.empty()) return plan;

  Random random(DeriveKey(key, "stress"));
  const size_t chosen = ChooseInput(problem, inputs, random);

  const auto as_drawn = [&](size_t input) {
    const Tensor& tensor = problem.tensors[input];
    const Distribution& distribution = problem.profiles[profile].distributions[input];
    const double size = IsFloat(tensor.type) ? TypicalSize(tensor, distribution) : 1;
    return ChangedInput{tensor, input, shape.extents[input], size};
  };

  // Only so does each size of one input meet each size of another.
  const bool are_few = inputs.size() <= kFewInputs;
  if (kind == Stress::kEverySize && are_few && random.Below(kOddsOfSizesInOne) != 0) {
    for (const size_t input : inputs) {
      ChangedInput changed = as_drawn(input);
      PlanChange(kind, changed, random, plan);
    }
    return plan;
  }

  // A change to one input can widen the scale of errors so far that it hides a change to another.
  if (inputs.size() > 1 && random.Below(kOddsOfOneAlone) == 0) {
    ChangedInput changed = as_drawn(chosen);
    PlanChange(kind, changed, random, plan);
    if (random.Below(kOddsOfATailOnTop) == 0) PlanChange(Stress::kHeavyTail, changed, random, plan);
    return plan;
  }

  const uint64_t odds = std::max<size_t>(inputs.size(), 2);
  const bool all_at_once = random.Below(kOddsOfAllAtOnce) == 0 && are_few;

  for (const size_t input : inputs) {
    // About one more input gets the chief change, and about one gets another.
    std::vector<Stress> kinds;
    if (input == chosen || all_at_once || random.Below(odds) == 0) kinds.push_back(kind);
    if (random.Below(odds) == 0) {
      const auto other = static_cast<Stress>(random.Below(kKindsOnTop));
      const bool undoes_chief = IsGain(kind) && IsGain(other) && !kinds.empty();

      // A gain comes first, since the other changes are in proportion to the size.
      if (!undoes_chief) kinds.insert(IsGain(other) ? kinds.begin() : kinds.end(), other);
    }

    ChangedInput changed = as_drawn(input);
    for (const Stress each : kinds) PlanChange(each, changed, random, plan);
  }
  return plan;
}

}  // namespace kernseal
