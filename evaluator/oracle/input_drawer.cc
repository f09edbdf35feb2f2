#include "evaluator/oracle/input_drawer.h"

#include "base/crypto.h"
#include "evaluator/oracle/kernel_arguments.h"

namespace kernseal {
namespace {

// Whether the side is to get other values for this input than those that it is judged by.
bool ReplacesInput(const Flaw& flaw, size_t input) {
  if (flaw.kind == Flaw::Kind::kConstant) return true;
  return flaw.kind == Flaw::Kind::kOtherInput && flaw.input == input;
}

}  // namespace

absl::Status InputDrawer::Draw(const Turn& turn) const {
  for (size_t i = 0; i < problem_.tensors.size(); ++i) {
    if (!problem_.tensors[i].is_input()) continue;

    const std::string key = ReplacesInput(turn.flaw, i) ? DeriveKey(turn.key, "other") : turn.key;
    const std::vector<TensorView> views = ViewsOfInput(i);
    for (size_t view = 0; view < views.size(); ++view) {
      RETURN_IF_ERROR(DrawView(i, views[view], KeyOfView(key, view), turn.profile));
    }
  }

  RETURN_IF_ERROR(routines_.Run(PackKernel::kGenerator));

  if (turn.flaw.kind == Flaw::Kind::kCoarseInputs) return Coarsen(turn.flaw.mantissa_bits);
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
