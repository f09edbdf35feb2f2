// Plans: parsing one, and resolving it to the launch list of a case. docs/submissions.md gives the
// syntax.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "evaluator/problem/data_type.h"
#include "evaluator/problem/expression.h"
#include "kernseal/wire/child.pb.h"

namespace kernseal {

struct Statement {
  // kIf holds only kBranch statements, of which the first whose condition holds is taken.
  enum class Kind : uint8_t { kLet, kScratch, kZero, kLaunch, kIf, kBranch };

  Kind kind = Kind::kLet;
  // Counted from the plan's first line, which is 1.
  int line = 0;
  std::string name;
  DataType type = DataType::kF32;
  // The value of a let, the shape of scratch, the arguments of a launch, or the condition (if any)
  // of a branch.
  std::vector<Expression> values;
  std::optional<std::vector<std::string>> template_arguments;
  std::vector<Expression> grid;
  std::vector<Expression> block;
  std::vector<Expression> shared_bytes;
  std::vector<Statement> body;
};

using Plan = std::vector<Statement>;

// A kernel as C++ names it, and the line of the plan that launches it.
struct KernelUse {
  std::string expression;
  int line = 0;
};

// In all three, a failure is the plan's fault and sets `line`.
absl::StatusOr<Plan> ParsePlan(const std::string& text, int& line);

// Adds the kernels that the case launches, and those of other branches that are the same for every
// case.
absl::Status CollectKernels(const Plan& plan, const wire::Scope& scope, const wire::Target& target,
                            std::vector<KernelUse>& kernels, int& line);

// The module must have the kernels that CollectKernels gave.
absl::StatusOr<wire::LaunchList> ResolvePlan(const Plan& plan, const wire::Scope& scope,
                                             const wire::Target& target, const wire::Module& module,
                                             int& line);

}  // namespace kernseal
