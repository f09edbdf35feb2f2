// The kinds of step in a launch list, and the one way to tell them apart.
//
// A new kind is one field of Step in launch.proto and one alternative of StepView. The compiler
// then refuses every visitor that does not say what it does with that kind.
#pragma once

#include <functional>
#include <type_traits>
#include <variant>

#include "kernseal/wire/launch.pb.h"

namespace kernseal {

// A step of no kind, which only a hostile child sends.
struct EmptyStep {};

// A view of what a step does. `Step` is wire::Step, const or not, and the view is likewise. It is
// valid for as long as the step keeps its kind.
template <typename Step>
struct StepView {
  template <typename Kind>
  using Of = std::reference_wrapper<std::conditional_t<std::is_const_v<Step>, const Kind, Kind>>;

  using Kind = std::variant<Of<wire::Launch>, Of<wire::Fill>, Of<wire::Copy>, Of<wire::Gemm>,
                            Of<wire::Script>, Of<wire::Call>, EmptyStep>;
};

using StepKind = StepView<const wire::Step>::Kind;
using MutableStepKind = StepView<wire::Step>::Kind;

StepKind KindOf(const wire::Step& step);
MutableStepKind KindOf(wire::Step& step);

// The handlers of VisitStep, as one overloaded function.
template <typename... Handlers>
struct StepVisitor : Handlers... {
  using Handlers::operator()...;
};

// Calls the handler for the step's kind, and gives its result. There must be one for each kind.
//
//   VisitStep(step, [](const wire::Launch& launch) { ... }, [](const wire::Fill& fill) { ... },
//   ...)
template <typename Step, typename... Handlers>
auto VisitStep(Step& step, Handlers... handlers) {
  struct FutureKind {};
  static_assert(!(std::is_invocable_v<Handlers, FutureKind&> || ...),
                "a handler that takes any kind would hide a new one");

  return std::visit(StepVisitor<Handlers...>{handlers...}, KindOf(step));
}

// The step's launch, fill or other part if it is of that kind, and otherwise null. For code that
// looks for one kind, and that no other kind could concern.
template <typename Kind>
const Kind* StepAs(const wire::Step& step) {
  const StepKind kind = KindOf(step);
  const auto* found = std::get_if<std::reference_wrapper<const Kind>>(&kind);
  return found != nullptr ? &found->get() : nullptr;
}

}  // namespace kernseal
