#include "evaluator/problem/optional_tables.h"

#include <algorithm>
#include <string>
#include <vector>

#include "base/limits.h"
#include "base/text.h"
#include "evaluator/problem/operators.h"

namespace kernseal {
namespace {

constexpr int64_t kDefaultTurnMs = 1000;

// Errors are divided by a limit, so none may be 0.
constexpr double kLeastLimit = 1 / kHugeReal;

void ReadFractionAndCap(TomlReader& table, Rule& rule) {
  rule.fraction = table.Real("fraction", 0, 1, 1);
  rule.cap = table.Real("cap", 1, kHugeReal, 1);
  if (rule.fraction < 1 && rule.cap == 1) {
    table.Fail("fraction", "a fraction under 1 needs a 'cap' over 1 for the rest");
  }
}

// The keys of the other kinds are never asked for, and so are unknown.
void ReadKeysOfKind(TomlReader& table, Rule& rule) {
  switch (rule.kind) {
    case RuleKind::kCalibrated:
      rule.multiple = table.Real("multiple", 1, limits::kMostMultiple, rule.multiple);
      break;

    case RuleKind::kExact:
      break;

    case RuleKind::kAllClose:
      rule.atol = table.Real("atol", 0, kHugeReal);
      rule.rtol = table.Real("rtol", 0, kHugeReal);
      ReadFractionAndCap(table, rule);
      break;

    case RuleKind::kRowPercentile:
      rule.limit = table.Real("limit", kLeastLimit, kHugeReal);
      ReadFractionAndCap(table, rule);
      break;

    case RuleKind::kChecker:
      rule.items = table.Formula("items");
      rule.limit = table.Real("limit", kLeastLimit, kHugeReal, 1);
      rule.describe = table.String("describe", "");
      ReadFractionAndCap(table, rule);
      break;
  }
}

bool CublasTakes(DataType type, Role role) {
  if (type == DataType::kE4m3) return role == Role::kInput;
  return type == DataType::kF32 || type == DataType::kF16 || type == DataType::kBf16;
}

// The index of the tensor that `key` names, or 0 after a complaint.
size_t ReadGemmTensor(TomlReader& table, const std::string& key, Role role,
                      const std::vector<Tensor>& tensors) {
  const std::string name = table.String(key);
  const auto tensor = std::ranges::find(tensors, name, &Tensor::name);
  if (tensor != tensors.end() && tensor->role == role && CublasTakes(tensor->type, role)) {
    return tensor - tensors.begin();
  }

  const char* role_name = kRoleNames[static_cast<int>(role)];
  const char* or_fp8 = role == Role::kInput ? ", or an e4m3 one" : "";
  table.Fail(key, absl::StrCat("'", key, "' must name an f32, f16 or bf16 ", role_name, or_fp8));
  return 0;
}

void ReadCublas(TomlReader table, Problem& problem) {
  GemmBaseline gemm;
  gemm.a = ReadGemmTensor(table, "a", Role::kInput, problem.tensors);
  gemm.b = ReadGemmTensor(table, "b", Role::kInput, problem.tensors);
  gemm.c = ReadGemmTensor(table, "c", Role::kOutput, problem.tensors);
  gemm.transpose_b = table.Bool("transpose_b", false);
  if (!table.ok()) return;

  const DataType a_type = problem.tensors[gemm.a].type;
  const DataType b_type = problem.tensors[gemm.b].type;
  const DataType c_type = problem.tensors[gemm.c].type;
  const bool is_fp8 = a_type == DataType::kE4m3;
  const bool c_fits = is_fp8 || c_type == a_type || c_type == DataType::kF32;
  if (a_type != b_type || !c_fits) {
    table.Fail("c", "cuBLAS needs a and b of one type, and c of that type or f32");
  }
  if (is_fp8 && !gemm.transpose_b) {
    table.Fail("transpose_b", "cuBLAS multiplies e4m3 only with transpose_b = true");
  }

  problem.gemm = gemm;
}

}  // namespace

Rule ReadRuleTable(TomlReader& table) {
  Rule rule;
  rule.kind = static_cast<RuleKind>(table.Choice("kind", kRuleNames, 0));

  constexpr const char* kPresets[] = {"inference", "training"};
  rule.bounds_bias = table.Choice("preset", kPresets, 0) == 1;
  rule.repeatable = table.Bool("repeatable", false);
  rule.allow_lower_precision = table.Bool("allow_lower_precision", false);
  if (rule.bounds_bias && rule.kind != RuleKind::kCalibrated) {
    table.Fail("preset", "training needs the calibrated rule");
  }

  ReadKeysOfKind(table, rule);
  return rule;
}

void ReadTimingTable(TomlReader table, Problem& problem) {
  constexpr const char* kTurns[] = {"spaced", "sustained"};
  problem.sustained = table.Choice("turns", kTurns, 0) == 1;

  const int64_t limit_ms =
      table.Integer("limit_ms", limits::kLeastTurnMs, limits::kMostTurnMs, kDefaultTurnMs);
  problem.turn_limit = absl::Milliseconds(limit_ms);
  problem.max_pairs =
      table.Integer("max_pairs", limits::kLeastPairs, limits::kMostPairs, problem.max_pairs);
}

void ReadBaselineTable(TomlReader table, Problem& problem) {
  problem.compiles_baseline = table.Table("pytorch").Bool("compile", false);
  if (table.Has("cublas")) ReadCublas(table.Table("cublas"), problem);
}

ModuleCall ReadModuleTable(TomlReader table) {
  static constexpr const char* kDefaultTypes[] = {"f32", "f16", "bf16"};

  ModuleCall call;
  call.init = table.String("init", "");
  call.forward = table.String("forward");
  call.state = table.Strings("state");
  call.default_type = kDefaultTypes[table.Choice("default_type", kDefaultTypes, 0)];
  return call;
}

FunctionCall ReadFunctionTable(TomlReader table) {
  FunctionCall call{.name = table.String("name"), .arguments = table.String("arguments")};
  if (!IsIdentifier(call.name)) table.Fail("name", "'name' must be a name in Python");
  return call;
}

Libraries ReadLibrariesTable(TomlReader table) {
  Libraries libraries;
  libraries.all = table.Bool("all", false);
  libraries.min_own_share = table.Real("min_own_share", 0, 1, 0);

  const auto operators = CheckOperatorNames(table.Strings("operators"));
  if (!operators.ok()) table.Fail("operators", Message(operators.status()));
  libraries.operators = operators.value_or(std::vector<std::string>());

  if (libraries.all && !libraries.operators.empty()) {
    table.Fail("operators", "with all = true, no operator need be named");
  }
  return libraries;
}

}  // namespace kernseal
