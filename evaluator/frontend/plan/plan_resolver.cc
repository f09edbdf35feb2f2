// Runs a parsed plan for one case, which gives its kernels or its launch list.

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "base/limits.h"
#include "base/text.h"
#include "evaluator/frontend/plan/plan.h"
#include "evaluator/launch/launch_list.h"
#include "evaluator/launch/parameter.h"

namespace kernseal {
namespace {

using Kind = Statement::Kind;

// The names that a statement can see.
struct Environment {
  Names numbers;
  // A launch list counts the problem's tensors first, and then its scratch.
  std::map<std::string, uint32_t> tensors;
  // Those of the numbers that are defines, whose names the plan may take for itself.
  std::set<std::string> defines;
};

Environment InitialEnvironment(const wire::Scope& scope, const wire::Target& target) {
  Environment environment;
  environment.numbers.insert(scope.integers().begin(), scope.integers().end());
  environment.numbers.insert(scope.reals().begin(), scope.reals().end());
  environment.numbers["sm_count"] = int64_t{target.sm_count()};
  environment.numbers["max_shared"] = int64_t{target.max_shared_bytes()};

  for (int i = 0; i < scope.tensors_size(); ++i) {
    environment.tensors[scope.tensors(i).name()] = i;
  }

  for (const auto& [name, value] : scope.defines()) {
    const bool is_free = !environment.tensors.contains(name) && !environment.numbers.contains(name);
    if (!is_free) continue;

    environment.numbers[name] = value;
    environment.defines.insert(name);
  }
  return environment;
}

absl::Status ClaimName(const std::string& name, Environment& environment) {
  if (environment.defines.erase(name) > 0) environment.numbers.erase(name);

  if (environment.numbers.contains(name) || environment.tensors.contains(name)) {
    return Invalid("the name '", name, "' is already in use");
  }
  return absl::OkStatus();
}

absl::StatusOr<uint32_t> FindTensor(const std::string& name, const Environment& environment) {
  const auto found = environment.tensors.find(name);
  if (found != environment.tensors.end()) return found->second;
  if (environment.numbers.contains(name)) {
    return Invalid("'", name, "' is a number, where a tensor is needed");
  }

  std::vector<std::string> known;
  known.reserve(environment.tensors.size());
  for (const auto& [tensor, index] : environment.tensors) known.push_back(tensor);
  return UnknownName(name, known);
}

// An `else` has no condition, and always holds.
absl::StatusOr<bool> ConditionHolds(const Statement& branch, const Names& names) {
  if (branch.values.empty()) return true;
  ASSIGN_OR_RETURN(const Number value, branch.values[0].Evaluate(names));
  return ToDouble(value) != 0;
}

// The end of the word at `at`, or of the one character there if that starts no word.
size_t TokenEnd(const std::string& text, size_t at) {
  size_t end = at;
  while (end < text.size() && (absl::ascii_isalnum(text[end]) || text[end] == '_')) ++end;
  return std::max(end, at + 1);
}

// Replaces the plan's names in C++ text with their values. A name after "::" is C++'s own.
std::string Substitute(const std::string& text, const Names& names) {
  std::string result;
  for (size_t at = 0; at < text.size();) {
    const size_t end = TokenEnd(text, at);
    const std::string token = text.substr(at, end - at);
    at = end;

    const bool is_plan_name = names.contains(token) && !result.ends_with("::");
    result += is_plan_name ? ToString(names.at(token)) : token;
  }
  return result;
}

absl::StatusOr<Number> EvaluateText(const std::string& text, const Names& names) {
  ASSIGN_OR_RETURN(const Expression expression, Expression::Parse(text));
  return expression.Evaluate(names);
}

// The kernel as C++ names it. A template argument that is no expression of the plan is C++ text.
std::string KernelExpression(const Statement& launch, const Names& names) {
  if (!launch.template_arguments) return launch.name;

  std::vector<std::string> arguments;
  for (const std::string& text : *launch.template_arguments) {
    const absl::StatusOr<Number> value = EvaluateText(text, names);
    arguments.push_back(value.ok() ? ToString(*value) : Substitute(text, names));
  }
  return absl::StrCat(launch.name, "<", absl::StrJoin(arguments, ", "), ">");
}

// Whether the launch surely names the same kernel in every case.
bool HasFixedKernel(const Statement& launch) {
  if (!launch.template_arguments) return true;
  const auto is_constant = [](const std::string& text) { return EvaluateText(text, {}).ok(); };
  return std::ranges::all_of(*launch.template_arguments, is_constant);
}

// One of the numbers between <<< and >>>.
absl::StatusOr<uint32_t> LaunchValue(const Expression& expression, const Names& names) {
  ASSIGN_OR_RETURN(const int64_t value, expression.EvaluateInteger(names));
  if (value < 0 || value > UINT32_MAX) {
    return Invalid("the launch value ", expression.Text(), " is ", value);
  }
  return static_cast<uint32_t>(value);
}

absl::Status SetSize(const std::vector<Expression>& expressions, const Names& names,
                     wire::Dim3& size) {
  uint32_t values[3] = {1, 1, 1};
  for (size_t i = 0; i < expressions.size(); ++i) {
    ASSIGN_OR_RETURN(values[i], LaunchValue(expressions[i], names));
  }

  size.set_x(values[0]);
  size.set_y(values[1]);
  size.set_z(values[2]);
  return absl::OkStatus();
}

absl::Status SetGeometry(const Statement& statement, const Names& names, wire::Launch& launch) {
  RETURN_IF_ERROR(SetSize(statement.grid, names, *launch.mutable_grid()));
  RETURN_IF_ERROR(SetSize(statement.block, names, *launch.mutable_block()));

  if (!statement.shared_bytes.empty()) {
    ASSIGN_OR_RETURN(const uint32_t bytes, LaunchValue(statement.shared_bytes[0], names));
    launch.set_shared_bytes(bytes);
  }
  return absl::OkStatus();
}

// The bytes of the expression's value, in the parameter's type.
absl::StatusOr<std::string> EncodeNumber(const Expression& expression, const Names& names,
                                         const wire::Parameter& parameter) {
  if (parameter.kind() == wire::PARAMETER_KIND_FLOAT) {
    ASSIGN_OR_RETURN(const Number number, expression.Evaluate(names));
    return EncodeReal(ToDouble(number), parameter);
  }

  ASSIGN_OR_RETURN(const int64_t value, expression.EvaluateInteger(names));
  return EncodeInteger(value, parameter);
}

// The argument is a null pointer. A relocation has the runner put a tensor's address there.
absl::Status SetPointer(const Expression& value, const Environment& environment,
                        wire::Argument& argument) {
  if (value.kind != Expression::Kind::kName) {
    return Invalid("the parameter is a pointer, which takes a tensor's name or nullptr, not ",
                   value.Text());
  }

  argument.mutable_value()->resize(sizeof(uint64_t));
  if (value.symbol == "nullptr") return absl::OkStatus();

  ASSIGN_OR_RETURN(const uint32_t tensor, FindTensor(value.symbol, environment));
  argument.add_relocations()->mutable_address()->set_index(tensor);
  return absl::OkStatus();
}

// A parameter of PTX takes a tensor if it is wide enough, and any number in that number's own kind.
absl::StatusOr<wire::ParameterKind> KindForBits(const Expression& value, uint32_t bytes,
                                                const Environment& environment) {
  const bool is_name = value.kind == Expression::Kind::kName;
  if (is_name && (value.symbol == "nullptr" || environment.tensors.contains(value.symbol))) {
    return bytes == sizeof(uint64_t) ? wire::PARAMETER_KIND_POINTER : wire::PARAMETER_KIND_SIGNED;
  }

  ASSIGN_OR_RETURN(const Number number, value.Evaluate(environment.numbers));
  const bool is_real = std::holds_alternative<double>(number);
  if (is_real && bytes >= sizeof(float)) return wire::PARAMETER_KIND_FLOAT;
  return ToDouble(number) < 0 ? wire::PARAMETER_KIND_SIGNED : wire::PARAMETER_KIND_UNSIGNED;
}

absl::Status SetArgument(const Expression& value, wire::Parameter parameter,
                         const Environment& environment, wire::Argument& argument) {
  if (parameter.kind() == wire::PARAMETER_KIND_BITS) {
    ASSIGN_OR_RETURN(const auto kind, KindForBits(value, parameter.bytes(), environment));
    parameter.set_kind(kind);
  }

  if (parameter.kind() == wire::PARAMETER_KIND_UNSPECIFIED) {
    return Invalid("a plan can pass only pointers, integers, enumerations, bool, float and double");
  }
  if (parameter.kind() == wire::PARAMETER_KIND_POINTER) {
    return SetPointer(value, environment, argument);
  }

  const bool is_name = value.kind == Expression::Kind::kName;
  if (is_name && environment.tensors.contains(value.symbol)) {
    return Invalid("'", value.symbol, "' is a tensor, but the parameter is not a pointer");
  }
  ASSIGN_OR_RETURN(*argument.mutable_value(), EncodeNumber(value, environment.numbers, parameter));
  return absl::OkStatus();
}

absl::Status SetArguments(const std::vector<Expression>& values, const wire::Kernel& kernel,
                          const Environment& environment, wire::Launch& launch) {
  if (kernel.parameters_size() != std::ssize(values)) {
    return Invalid(kernel.expression(), " takes ", kernel.parameters_size(),
                   " arguments, but the plan passes ", values.size());
  }

  for (int i = 0; i < kernel.parameters_size(); ++i) {
    wire::Argument& argument = *launch.add_arguments();
    const absl::Status status = SetArgument(values[i], kernel.parameters(i), environment, argument);
    if (!status.ok()) {
      return WithContext(status, absl::StrCat("argument ", i + 1, " of ", kernel.expression()));
    }
  }
  return absl::OkStatus();
}

// Runs a plan once, for one case. Without a module it only collects the kernels, and the launches
// of its list have no kernel and no arguments. All that it is given must outlive it.
class Resolver {
 public:
  Resolver(const wire::Scope& scope, const wire::Target& target, const wire::Module* module,
           std::vector<KernelUse>& kernels, int& line)
      : scope_(scope), target_(target), module_(module), kernels_(kernels), line_(line) {}

  absl::StatusOr<wire::LaunchList> Run(const Plan& plan) {
    RETURN_IF_ERROR(RunAll(plan, InitialEnvironment(scope_, target_)));
    return list_;
  }

 private:
  // The environment is a copy, so that a name ends with the braces that enclose it.
  absl::Status RunAll(const Plan& plan, Environment environment) {
    for (const Statement& statement : plan) {
      line_ = statement.line;
      RETURN_IF_ERROR(RunOne(statement, environment));
      if (list_.steps_size() > limits::kSteps) {
        return Invalid("more than ", limits::kSteps, " launches and fills");
      }
    }
    return absl::OkStatus();
  }

  absl::Status RunOne(const Statement& statement, Environment& environment) {
    if (statement.kind == Kind::kIf) return RunIf(statement, environment);
    if (statement.kind == Kind::kLaunch) return RunLaunch(statement, environment);
    if (statement.kind == Kind::kZero) return RunZero(statement, environment);
    if (statement.kind == Kind::kScratch) return RunScratch(statement, environment);
    return RunLet(statement, environment);
  }

  static absl::Status RunLet(const Statement& statement, Environment& environment) {
    RETURN_IF_ERROR(ClaimName(statement.name, environment));
    ASSIGN_OR_RETURN(const Number value, statement.values[0].Evaluate(environment.numbers));
    environment.numbers[statement.name] = value;
    return absl::OkStatus();
  }

  absl::Status RunScratch(const Statement& statement, Environment& environment) {
    RETURN_IF_ERROR(ClaimName(statement.name, environment));

    uint64_t bytes = SizeOf(statement.type);
    for (const Expression& expression : statement.values) {
      ASSIGN_OR_RETURN(const int64_t length, expression.EvaluateInteger(environment.numbers));
      if (length < 0) return Invalid("the length ", expression.Text(), " is ", length);
      // CheckScratch refuses a size that overflows as it does any that is too large.
      if (__builtin_mul_overflow(bytes, length, &bytes)) bytes = UINT64_MAX;
    }

    environment.tensors[statement.name] = scope_.tensors_size() + list_.scratch_size();
    wire::Scratch& scratch = *list_.add_scratch();
    scratch.set_name(statement.name);
    scratch.set_bytes(bytes);
    return CheckScratch(list_, ScratchLimit(target_, scope_));
  }

  absl::Status RunZero(const Statement& statement, const Environment& environment) {
    ASSIGN_OR_RETURN(const uint32_t tensor, FindTensor(statement.name, environment));
    const int index = static_cast<int>(tensor);
    const int first_scratch = scope_.tensors_size();

    uint64_t bytes = 0;
    if (index >= first_scratch) {
      bytes = list_.scratch(index - first_scratch).bytes();
    } else if (scope_.tensors(index).writable()) {
      bytes = scope_.tensors(index).bytes();
    } else {
      return Invalid("'", statement.name, "' is an input, which is read-only");
    }

    wire::Fill& fill = *list_.add_steps()->mutable_fill();
    fill.mutable_to()->set_index(tensor);
    fill.set_bytes(bytes);
    return absl::OkStatus();
  }

  absl::Status RunLaunch(const Statement& statement, const Environment& environment) {
    wire::Launch& launch = *list_.add_steps()->mutable_launch();
    RETURN_IF_ERROR(SetGeometry(statement, environment.numbers, launch));
    RETURN_IF_ERROR(CheckGeometry(launch, target_));

    const std::string expression = KernelExpression(statement, environment.numbers);
    if (module_ == nullptr) return Collect(expression, statement.line);

    const auto& compiled = module_->kernels();
    const auto kernel = std::ranges::find(compiled, expression, &wire::Kernel::expression);
    if (kernel == compiled.end()) return Internal("the module lacks ", expression);

    launch.set_kernel(kernel - compiled.begin());
    return SetArguments(statement.values, *kernel, environment, launch);
  }

  // No condition is evaluated after the one that holds.
  absl::Status RunIf(const Statement& statement, const Environment& environment) {
    bool has_chosen = false;
    for (const Statement& branch : statement.body) {
      line_ = branch.line;
      bool is_taken = false;
      if (!has_chosen) {
        ASSIGN_OR_RETURN(is_taken, ConditionHolds(branch, environment.numbers));
      }

      if (is_taken) {
        has_chosen = true;
        RETURN_IF_ERROR(RunAll(branch.body, environment));
      } else {
        RETURN_IF_ERROR(CollectFixedKernels(branch.body));
      }
    }
    return absl::OkStatus();
  }

  // For a branch that is not taken. Compiling these too makes one binary serve every drawn shape,
  // and finds a misspelling on the first run.
  absl::Status CollectFixedKernels(const Plan& plan) {
    for (const Statement& statement : plan) {
      RETURN_IF_ERROR(CollectFixedKernels(statement.body));
      if (statement.kind == Kind::kLaunch && HasFixedKernel(statement)) {
        RETURN_IF_ERROR(Collect(KernelExpression(statement, {}), statement.line));
      }
    }
    return absl::OkStatus();
  }

  absl::Status Collect(const std::string& expression, int line) {
    const bool is_new = std::ranges::count(kernels_, expression, &KernelUse::expression) == 0;
    if (is_new) kernels_.push_back({expression, line});

    if (std::ssize(kernels_) > limits::kKernels) {
      return Invalid("more than ", limits::kKernels, " different kernels");
    }
    return absl::OkStatus();
  }

  const wire::Scope& scope_;
  const wire::Target& target_;
  const wire::Module* module_;
  std::vector<KernelUse>& kernels_;
  // The line that is being run, which is the one to blame after a failure.
  int& line_;
  wire::LaunchList list_;
};

}  // namespace

absl::Status CollectKernels(const Plan& plan, const wire::Scope& scope, const wire::Target& target,
                            std::vector<KernelUse>& kernels, int& line) {
  Resolver resolver(scope, target, /*module=*/nullptr, kernels, line);
  return resolver.Run(plan).status();
}

absl::StatusOr<wire::LaunchList> ResolvePlan(const Plan& plan, const wire::Scope& scope,
                                             const wire::Target& target, const wire::Module& module,
                                             int& line) {
  std::vector<KernelUse> unused;
  Resolver resolver(scope, target, &module, unused, line);
  return resolver.Run(plan);
}

}  // namespace kernseal
