#include "evaluator/oracle/input_drawer.h"

#include <cmath>

#include "base/crypto.h"
#include "evaluator/oracle/kernel_arguments.h"

namespace kernseal {
namespace {

// Whether the side is to get other values for this input than those that it is judged by.
bool ReplacesInput(const Flaw& flaw, size_t input) {
  if (flaw.kind == Flaw::Kind::kConstant) return true;
  return flaw.kind == Flaw::Kind::kOtherInput && flaw.input == input;
}

// A run of equal values has the same rounding errors whatever was drawn, so a twin's changes are
// a little smaller too.
void ShrinkAtRandom(const Problem& problem, const std::string& key, StressPlan& plan) {
  constexpr double kMostShrinking = 0.1;

  Random random(key);
  for (StressPlan::Step& step : plan.steps) {
    if (!IsFloat(problem.tensors[step.input].type)) continue;
    step.change.value *= 1 - kMostShrinking * random.Unit();
  }
}

}  // namespace

absl::Status InputDrawer::Draw(const Turn& turn) const {
  const bool is_twin = turn.twin > 0;
  const std::string own_key =
      is_twin ? DeriveKey(turn.key, absl::StrCat("twin ", turn.twin)) : turn.key;

  for (size_t i = 0; i < problem_.tensors.size(); ++i) {
    if (!problem_.tensors[i].is_input()) continue;
    if (tensors_.given[i] != 0) {
      RETURN_IF_ERROR(
          kernels_.Copy(tensors_.inputs[i], tensors_.given[i], shape_.extents[i].bytes));
      continue;
    }

    const std::string key = ReplacesInput(turn.flaw, i) ? DeriveKey(own_key, "other") : own_key;
    const std::vector<TensorView> views = ViewsOfInput(i);
    for (size_t view = 0; view < views.size(); ++view) {
      RETURN_IF_ERROR(DrawView(i, views[view], KeyOfView(key, view), turn.profile));
    }
  }

  // The generator comes after the changes, so that the inputs keep their structure.
  if (turn.stress) {
    StressPlan plan = PlanStress(problem_, shape_, turn.profile, *turn.stress, turn.key);
    if (is_twin) ShrinkAtRandom(problem_, own_key, plan);

    for (const StressPlan::Step& step : plan.steps) RETURN_IF_ERROR(Alter(step.input, step.change));
  }
  RETURN_IF_ERROR(routines_.Run(PackKernel::kGenerator));

  return ApplyFlaw(turn.flaw, own_key);
}

absl::Status InputDrawer::ApplyFlaw(const Flaw& flaw, const std::string& key) const {
  switch (flaw.kind) {
    case Flaw::Kind::kCoarseInputs:
      return Coarsen(flaw.mantissa_bits);
    case Flaw::Kind::kNarrowInputs:
      return AlterFloats({.action = Change::Action::kFlush,
                          .value = flaw.least,
                          .lowest = -flaw.most,
                          .highest = flaw.most});
    case Flaw::Kind::kNoisyInputs:
      return AlterFloats({.action = Change::Action::kJitter,
                          .value = std::ldexp(1, -flaw.mantissa_bits),
                          .lowest = -HUGE_VAL,
                          .highest = HUGE_VAL,
                          .salt = DeriveValue<uint64_t>(key, absl::StrCat("noise ", flaw.draw))});
    default:
      return absl::OkStatus();
  }
}

absl::Status InputDrawer::Alter(size_t input, const Change& change) const {
  const AlterArguments arguments{.tensor = ViewsOfInput(input).front(), .change = change};
  return kernels_.Run("Alter", change.stretch.count(), arguments);
}

// Makes the change to the whole of every floating-point input.
absl::Status InputDrawer::AlterFloats(Change change) const {
  for (size_t i = 0; i < problem_.tensors.size(); ++i) {
    const Tensor& tensor = problem_.tensors[i];
    if (!tensor.is_input() || !IsFloat(tensor.type)) continue;

    change.stretch = WholeOf(tensor, shape_.extents[i]).stretch;
    ++change.salt;
    RETURN_IF_ERROR(Alter(i, change));
  }
  return absl::OkStatus();
}

std::vector<TensorView> InputDrawer::ViewsOfInput(size_t input) const {
  return ViewsOf(problem_, shape_, input, tensors_.inputs[input]);
}

absl::Status InputDrawer::DrawView(size_t input, const TensorView& view, const std::string& key,
                                   size_t profile) const {
  const Extent& extent = shape_.extents[input];
  const DrawArguments arguments{
      .tensor = view,
      .key = DeriveValue<Key>(key, absl::StrCat("values ", input)),
      .salt = DeriveValue<uint64_t>(key, absl::StrCat("structure ", input)),
      .distribution = problem_.profiles[profile].distributions[input],
      .scale = static_cast<float>(problem_.tensors[input].scale),
      .low = extent.low,
      .span = static_cast<uint64_t>(extent.high - extent.low),
  };

  return kernels_.Run("Draw", view.elements / kDrawsForEachThread, arguments);
}

// Rounds every floating-point input to so many bits.
absl::Status InputDrawer::Coarsen(int mantissa_bits) const {
  for (size_t i = 0; i < problem_.tensors.size(); ++i) {
    const Tensor& tensor = problem_.tensors[i];
    if (!tensor.is_input() || !IsFloat(tensor.type)) continue;

    for (const TensorView& view : ViewsOfInput(i)) {
      const DamageArguments arguments{view, Damage::kCoarsen, mantissa_bits};
      RETURN_IF_ERROR(kernels_.Run("Spoil", view.elements, arguments));
    }
  }
  return absl::OkStatus();
}

}  // namespace kernseal
