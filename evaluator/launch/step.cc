#include "evaluator/launch/step.h"

// A kind that is added to launch.proto and not here must not compile.
#pragma GCC diagnostic error "-Wswitch"

namespace kernseal {

StepKind KindOf(const wire::Step& step) {
  switch (step.kind_case()) {
    case wire::Step::kLaunch:
      return std::cref(step.launch());
    case wire::Step::kFill:
      return std::cref(step.fill());
    case wire::Step::kCopy:
      return std::cref(step.copy());
    case wire::Step::kGemm:
      return std::cref(step.gemm());
    case wire::Step::kScript:
      return std::cref(step.script());
    case wire::Step::kCall:
      return std::cref(step.call());
    case wire::Step::KIND_NOT_SET:
      break;
  }
  return EmptyStep{};
}

MutableStepKind KindOf(wire::Step& step) {
  switch (step.kind_case()) {
    case wire::Step::kLaunch:
      return std::ref(*step.mutable_launch());
    case wire::Step::kFill:
      return std::ref(*step.mutable_fill());
    case wire::Step::kCopy:
      return std::ref(*step.mutable_copy());
    case wire::Step::kGemm:
      return std::ref(*step.mutable_gemm());
    case wire::Step::kScript:
      return std::ref(*step.mutable_script());
    case wire::Step::kCall:
      return std::ref(*step.mutable_call());
    case wire::Step::KIND_NOT_SET:
      break;
  }
  return EmptyStep{};
}

}  // namespace kernseal
