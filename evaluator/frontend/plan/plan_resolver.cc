#include <algorithm>
#include <map>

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

struct Environment {
  Names numbers;
  std::map<std::string, uint32_t> tensors;
};

absl::StatusOr<std::string> Encode(const Expression& expression, const Names& names,
                                   const wire::Parameter& parameter) {
  if (parameter.kind() == wire::PARAMETER_KIND_FLOAT) {
    ASSIGN_OR_RETURN(const Number number, expression.Evaluate(names));
    return EncodeReal(ToDouble(number), parameter);
  }
  ASSIGN_OR_RETURN(const int64_t value, expression.EvaluateInteger(names));
  return EncodeInteger(value, parameter);
}

// Replaces the plan's names in C++ text with their values.
std::string Substitute(const std::string& text, const Names& names) {
  std::string result;
  for (size_t at = 0; at < text.size();) {
    size_t end = at;
    while (end < text.size() && (absl::ascii_isalnum(text[end]) || text[end] == '_')) ++end;
    end = std::max(end, at + 1);
    const std::string word = text.substr(at, end - at);
    const auto found = names.find(word);
    result += found != names.end() && !result.ends_with("::") ? ToString(found->second) : word;
    at = end;
  }
  return result;
}

std::string KernelExpression(const Statement& launch, const Names& names) {
  if (!launch.template_arguments) return launch.name;
  std::vector<std::string> arguments;
  for (const std::string& text : *launch.template_arguments) {
    const absl::StatusOr<Expression> parsed = Expression::Parse(text);
    const absl::StatusOr<Number> value = parsed.ok() ? parsed->Evaluate(names) : parsed.status();
    arguments.push_back(value.ok() ? ToString(*value) : Substitute(text, names));
  }
  return absl::StrCat(launch.name, "<", absl::StrJoin(arguments, ", "), ">");
}

// Runs a plan for one case. Without a module it only collects the kernels.
class Resolver {
 public:
  Resolver(const wire::Scope& scope, const wire::Target& target, const wire::Module* module,
           std::vector<KernelUse>& kernels, int& line)
      : scope_(scope), target_(target), module_(module), kernels_(kernels), line_(line) {}

  absl::StatusOr<wire::LaunchList> Run(const Plan& plan) {
    Environment environment;
    environment.numbers.insert(scope_.integers().begin(), scope_.integers().end());
    environment.numbers.insert(scope_.reals().begin(), scope_.reals().end());
    environment.numbers["sm_count"] = int64_t{target_.sm_count()};
    environment.numbers["max_shared"] = int64_t{target_.max_shared_bytes()};
    for (int i = 0; i < scope_.tensors_size(); ++i)
      environment.tensors[scope_.tensors(i).name()] = i;
    RETURN_IF_ERROR(RunAll(plan, std::move(environment)));
    return list_;
  }

 private:
  absl::Status RunAll(const Plan& plan, Environment environment) {
    for (const Statement& statement : plan) {
      line_ = statement.line;
      RETURN_IF_ERROR(RunOne(statement, environment));
      if (list_.steps_size() > limits::kSteps)
        return Invalid("more than ", limits::kSteps, " launches and fills");
    }
    return absl::OkStatus();
  }

  absl::Status RunOne(const Statement& statement, Environment& environment) {
    if (statement.kind == Kind::kIf) return Choose(statement, environment);
    if (statement.kind == Kind::kLaunch) return Launch(statement, environment);
    if (statement.kind == Kind::kZero) return Zero(statement.name, environment);
    if (environment.numbers.contains(statement.name) ||
        environment.tensors.contains(statement.name)) {
      return Invalid("the name '", statement.name, "' is already in use");
    }
    if (statement.kind == Kind::kScratch) return Scratch(statement, environment);
    ASSIGN_OR_RETURN(const Number value, statement.values[0].Evaluate(environment.numbers));
    environment.numbers[statement.name] = value;
    return absl::OkStatus();
  }

  absl::Status Choose(const Statement& choice, const Environment& environment) {
    bool taken = false;
    for (const Statement& branch : choice.body) {
      line_ = branch.line;
      Number holds = int64_t{!taken};
      if (!taken && !branch.values.empty()) {
        ASSIGN_OR_RETURN(holds, branch.values[0].Evaluate(environment.numbers));
      }
      RETURN_IF_ERROR(ToDouble(holds) != 0 ? RunAll(branch.body, environment)
                                           : NoteFixedKernels(branch.body));
      taken = taken || ToDouble(holds) != 0;
    }
    return absl::OkStatus();
  }

  // Compiling these too makes one binary serve every drawn shape, and finds a misspelling on the
  // first run.
  absl::Status NoteFixedKernels(const Plan& plan) {
    const auto is_constant = [](const std::string& text) {
      const absl::StatusOr<Expression> parsed = Expression::Parse(text);
      return parsed.ok() && parsed->Evaluate({}).ok();
    };
    for (const Statement& statement : plan) {
      RETURN_IF_ERROR(NoteFixedKernels(statement.body));
      const auto& arguments = statement.template_arguments;
      if (statement.kind == Kind::kLaunch &&
          (!arguments || std::ranges::all_of(*arguments, is_constant))) {
        RETURN_IF_ERROR(Note(KernelExpression(statement, {}), statement.line));
      }
    }
    return absl::OkStatus();
  }

  absl::Status Note(const std::string& expression, int line) {
    if (std::ranges::count(kernels_, expression, &KernelUse::expression) == 0)
      kernels_.push_back({expression, line});
    return std::ssize(kernels_) > limits::kKernels
               ? Invalid("more than ", limits::kKernels, " different kernels")
               : absl::OkStatus();
  }

  absl::Status Scratch(const Statement& statement, Environment& environment) {
    uint64_t bytes = SizeOf(statement.type);
    for (const Expression& expression : statement.values) {
      ASSIGN_OR_RETURN(const int64_t length, expression.EvaluateInteger(environment.numbers));
      if (length < 0) return Invalid("the length ", expression.Text(), " is ", length);
      if (__builtin_mul_overflow(bytes, length, &bytes)) bytes = UINT64_MAX;
    }
    environment.tensors[statement.name] = scope_.tensors_size() + list_.scratch_size();
    wire::Scratch& scratch = *list_.add_scratch();
    scratch.set_name(statement.name);
    scratch.set_bytes(bytes);
    return CheckScratch(list_, target_);
  }

  static absl::StatusOr<uint32_t> FindTensor(const std::string& name,
                                             const Environment& environment) {
    if (const auto found = environment.tensors.find(name); found != environment.tensors.end())
      return found->second;
    if (environment.numbers.contains(name))
      return Invalid("'", name, "' is a number, where a tensor is needed");
    std::vector<std::string> known;
    known.reserve(environment.tensors.size());
    for (const auto& [tensor, index] : environment.tensors) known.push_back(tensor);
    return UnknownName(name, known);
  }

  absl::Status Zero(const std::string& name, const Environment& environment) {
    ASSIGN_OR_RETURN(const uint32_t tensor, FindTensor(name, environment));
    const int index = static_cast<int>(tensor);
    const int own = scope_.tensors_size();
    if (index < own && !scope_.tensors(index).writable())
      return Invalid("'", name, "' is an input, which is read-only");
    wire::Fill& fill = *list_.add_steps()->mutable_fill();
    fill.mutable_to()->set_index(tensor);
    fill.set_bytes(index < own ? scope_.tensors(index).bytes()
                               : list_.scratch(index - own).bytes());
    return absl::OkStatus();
  }

  static absl::StatusOr<uint32_t> Count(const Expression& expression, const Names& names) {
    ASSIGN_OR_RETURN(const int64_t value, expression.EvaluateInteger(names));
    if (value < 0 || value > UINT32_MAX)
      return Invalid("the launch value ", expression.Text(), " is ", value);
    return static_cast<uint32_t>(value);
  }

  static absl::Status SetSize(const std::vector<Expression>& expressions, const Names& names,
                              wire::Dim3& size) {
    uint32_t values[3] = {1, 1, 1};
    for (size_t i = 0; i < expressions.size(); ++i) {
      ASSIGN_OR_RETURN(values[i], Count(expressions[i], names));
    }
    size.set_x(values[0]);
    size.set_y(values[1]);
    size.set_z(values[2]);
    return absl::OkStatus();
  }

  static absl::Status SetArgument(const Expression& value, const wire::Parameter& parameter,
                                  const Environment& environment, wire::Argument& argument) {
    const bool is_name = value.kind == Expression::Kind::kName;
    if (parameter.kind() == wire::PARAMETER_KIND_UNSPECIFIED) {
      return Invalid(
          "a plan can pass only pointers, integers, enumerations, bool, float and double");
    }
    if (parameter.kind() != wire::PARAMETER_KIND_POINTER) {
      if (is_name && environment.tensors.contains(value.symbol)) {
        return Invalid("'", value.symbol, "' is a tensor, but the parameter is not a pointer");
      }
      ASSIGN_OR_RETURN(*argument.mutable_value(), Encode(value, environment.numbers, parameter));
      return absl::OkStatus();
    }
    if (!is_name)
      return Invalid("the parameter is a pointer, which takes a tensor's name or nullptr, not ",
                     value.Text());
    argument.mutable_value()->resize(sizeof(uint64_t));
    if (value.symbol == "nullptr") return absl::OkStatus();
    ASSIGN_OR_RETURN(const uint32_t tensor, FindTensor(value.symbol, environment));
    argument.add_relocations()->mutable_address()->set_index(tensor);
    return absl::OkStatus();
  }

  absl::Status Launch(const Statement& statement, const Environment& environment) {
    wire::Launch& launch = *list_.add_steps()->mutable_launch();
    RETURN_IF_ERROR(SetSize(statement.grid, environment.numbers, *launch.mutable_grid()));
    RETURN_IF_ERROR(SetSize(statement.block, environment.numbers, *launch.mutable_block()));
    for (const Expression& expression : statement.shared_bytes) {
      ASSIGN_OR_RETURN(const uint32_t bytes, Count(expression, environment.numbers));
      launch.set_shared_bytes(bytes);
    }
    RETURN_IF_ERROR(CheckGeometry(launch, target_));
    const std::string expression = KernelExpression(statement, environment.numbers);
    if (module_ == nullptr) return Note(expression, statement.line);

    const auto kernel =
        std::ranges::find(module_->kernels(), expression, &wire::Kernel::expression);
    if (kernel == module_->kernels().end()) return Internal("the module lacks ", expression);
    launch.set_kernel(kernel - module_->kernels().begin());
    if (kernel->parameters_size() != std::ssize(statement.values)) {
      return Invalid(expression, " takes ", kernel->parameters_size(),
                     " arguments, but the plan passes ", statement.values.size());
    }
    for (int i = 0; i < kernel->parameters_size(); ++i) {
      RETURN_IF_ERROR(WithContext(SetArgument(statement.values[i], kernel->parameters(i),
                                              environment, *launch.add_arguments()),
                                  absl::StrCat("argument ", i + 1, " of ", expression)));
    }
    return absl::OkStatus();
  }

  const wire::Scope& scope_;
  const wire::Target& target_;
  const wire::Module* module_;
  std::vector<KernelUse>& kernels_;
  int& line_;
  wire::LaunchList list_;
};

}  // namespace

absl::Status CollectKernels(const Plan& plan, const wire::Scope& scope, const wire::Target& target,
                            std::vector<KernelUse>& kernels, int& line) {
  return Resolver(scope, target, nullptr, kernels, line).Run(plan).status();
}

absl::StatusOr<wire::LaunchList> ResolvePlan(const Plan& plan, const wire::Scope& scope,
                                             const wire::Target& target, const wire::Module& module,
                                             int& line) {
  std::vector<KernelUse> unused;
  return Resolver(scope, target, &module, unused, line).Run(plan);
}

}  // namespace kernseal
