// Plans: parsing one, and resolving it to the launch list of a case. docs/submissions.md gives the
// syntax.
//
// The front end parses a plan, collects its kernels over all cases, compiles those, and then
// resolves the plan for each case. In all three functions, INVALID_ARGUMENT is the plan's fault,
// and leaves `line` at the line of the plan to blame.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "evaluator/problem/data_type.h"
#include "evaluator/problem/expression.h"
#include "kernseal/wire/child.pb.h"

namespace kernseal {

// One statement of a plan, which owns those nested in it. Fields that its kind does not use keep
// their defaults.
struct Statement {
  // kIf holds only kBranch statements, of which the first whose condition holds is taken.
  enum class Kind : uint8_t { kLet, kScratch, kZero, kLaunch, kIf, kBranch };

  Kind kind = Kind::kLet;
  // Counted from the plan's first line, which is 1.
  int line = 0;

  // What a let or a scratch defines, the tensor to zero, or the kernel to launch.
  std::string name;
  // Of scratch.
  DataType type = DataType::kF32;
  // The value of a let, the shape of scratch, the arguments of a launch, or the condition (if any)
  // of a branch.
  std::vector<Expression> values;

  // A launch's, as text, since each may be an expression or C++. Set but empty for "k<>".
  std::optional<std::vector<std::string>> template_arguments;
  // One to three sizes each.
  std::vector<Expression> grid;
  std::vector<Expression> block;
  // At most one.
  std::vector<Expression> shared_bytes;

  // The branches of an if, or the statements of a branch.
  std::vector<Statement> body;
};

using Plan = std::vector<Statement>;

// A kernel as C++ names it, and the line of the plan that launches it.
struct KernelUse {
  std::string expression;
  int line = 0;
};

// `text` is the body of the plan's comment. The plan does not refer to it.
absl::StatusOr<Plan> ParsePlan(const std::string& text, int& line);

// Adds the kernels that the case launches, and those of other branches that are the same for every
// case. One that `kernels` already has is not added again.
absl::Status CollectKernels(const Plan& plan, const wire::Scope& scope, const wire::Target& target,
                            std::vector<KernelUse>& kernels, int& line);

// The module must have the kernels that CollectKernels gave. INTERNAL if it lacks one.
absl::StatusOr<wire::LaunchList> ResolvePlan(const Plan& plan, const wire::Scope& scope,
                                             const wire::Target& target, const wire::Module& module,
                                             int& line);

}  // namespace kernseal
