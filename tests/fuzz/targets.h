// Each target takes any bytes, and says whether an invariant broke. libFuzzer and the property
// tests share them.
#pragma once

#include <cstdint>
#include <string>

#include "evaluator/launch/library_step.h"
#include "kernseal/wire/child.pb.h"

namespace kernseal::fuzz {

// A case with x (an input) and y, of 4,000 bytes each, and n = 1000. The target has 4 SMs, and the
// module a kernel k(pointer, short, float).
struct Setting {
  Setting();

  wire::Scope scope;
  wire::Target target;
  wire::Module module;
};

// An input that the code refuses says nothing of the invariant, so that is told apart.
enum class Result : uint8_t { kRefused, kHolds, kBroken };

// Whatever a plan resolves to passes the judge's check.
Result TryPlan(const std::string& text);
// A problem.toml that loads has cases within its own ranges, which can be shown.
Result TryProblem(const std::string& text);
// A list that passes the check can be relocated, and its fills and copies stay within bounds. No
// bytes crash the audit.
Result TryLaunchList(const std::string& bytes);
// Likewise for a list of library steps, in Protobuf's text: each calls an operator of SomeOperators
// with values of the declared kinds, and no view reaches beyond its tensor or writes an input.
Result TryLibraryStep(const std::string& text);
// Only the payload that was signed verifies.
Result TryReceipt(const std::string& text);

// Whether a fill or a copy stays within its tensors, and writes to no input. This is worked out
// apart from CheckLaunchList, for a list in the Setting.
bool StaysWithinBounds(const wire::Step& step, const wire::LaunchList& list);

// "add.Tensor", "fill_.Scalar", "index.Tensor", "gelu.default", and an attention that takes only a
// query and a chance of dropout.
Operators SomeOperators();
// A list of steps that call them, in Protobuf's text.
extern const char* const kLibrarySteps;

struct Target {
  Result (*run)(const std::string&);
  // An input for which the invariant holds.
  std::string seed;
};

// "plan", "problem", "launch_list", "library_step" or "receipt".
Target FindTarget(const std::string& name);

}  // namespace kernseal::fuzz
