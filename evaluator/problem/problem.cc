#include "evaluator/problem/problem.h"

#include <algorithm>
#include <set>

#include "base/limits.h"
#include "base/text.h"
#include "evaluator/problem/admission_file.h"
#include "evaluator/problem/cases.h"
#include "evaluator/problem/digest.h"
#include "evaluator/problem/profiles.h"
#include "evaluator/problem/toml_reader.h"
#include "evaluator/problem/type_names.h"

namespace kernseal {
namespace {

constexpr int64_t kFormat = 1;
constexpr int64_t kMaxInt = (int64_t{1} << 31) - 1;
constexpr double kHuge = 1e30;

// Reads a name that plans will use, which must differ from all the others.
std::string Claim(TomlReader& table, const std::string& key, const std::string& name,
                  std::set<std::string>& taken) {
  if (!IsIdentifier(name))
    table.Fail(key, "'" + name + "' must be a name of letters, digits and '_'");
  if (!taken.insert(name).second) table.Fail(key, "the name '" + name + "' is already in use");
  return name;
}

Dimension ReadDimension(TomlReader& table, std::set<std::string>& taken) {
  Dimension dimension{.name = Claim(table, "name", table.String("name"), taken)};
  dimension.multiple_of = table.Integer("multiple_of", 1, kMaxInt, 1);
  dimension.min = table.Integer("min", 1, kMaxInt, dimension.multiple_of);
  dimension.max = table.Integer("max", dimension.min, kMaxInt);
  dimension.draw_max = table.Integer("draw_max", dimension.min, dimension.max, dimension.max);
  return dimension;
}

Tensor ReadTensor(TomlReader& table, std::set<std::string>& taken) {
  Tensor tensor{.name = Claim(table, "name", table.String("name"), taken)};
  tensor.role = static_cast<Role>(table.Choice("role", kRoleNames));
  const absl::StatusOr<DataType> type = ParseDataType(table.String("type"));
  if (!type.ok()) table.Fail("type", Message(type.status()));
  tensor.type = type.value_or(DataType::kF32);
  tensor.shape = table.Formulas("shape");
  if (tensor.is_output()) {
    for (const char* suffix : {"_expected", "_scale", "_actual"})
      Claim(table, "name", tensor.name + suffix, taken);
  }
  if (!tensor.is_input()) return tensor;
  constexpr const char* kCache[] = {"cold", "hot"};
  tensor.hot = table.Choice("cache", kCache, 0) == 1;
  tensor.weight = table.Bool("weight", false);
  if (tensor.weight && tensor.is_output())
    table.Fail("weight", "a weight cannot be changed in place");
  tensor.inert = table.Bool("inert", false);
  if (IsFloat(tensor.type)) {
    tensor.scale = table.Real("scale", 0, kHuge, 1);
  } else if (tensor.range = table.Formulas("range"); tensor.range.size() != 2) {
    table.Fail("range", "'range' must be a pair: the least value, and one more than the greatest");
  }
  return tensor;
}

Rule ReadRule(TomlReader table) {
  Rule rule{.kind = static_cast<RuleKind>(table.Choice("kind", kRuleNames, 0))};
  constexpr const char* kPresets[] = {"inference", "training"};
  rule.bounds_bias = table.Choice("preset", kPresets, 0) == 1;
  rule.repeatable = table.Bool("repeatable", false);
  rule.allow_lower_precision = table.Bool("allow_lower_precision", false);
  if (rule.bounds_bias && rule.kind != RuleKind::kCalibrated)
    table.Fail("preset", "training needs the calibrated rule");
  switch (rule.kind) {
    case RuleKind::kCalibrated:
      rule.multiple = table.Real("multiple", 1, 1000, rule.multiple);
      return rule;
    case RuleKind::kExact:
      return rule;
    case RuleKind::kAllClose:
      rule.atol = table.Real("atol", 0, kHuge);
      rule.rtol = table.Real("rtol", 0, kHuge);
      break;
    case RuleKind::kRowPercentile:
      rule.limit = table.Real("limit", 1 / kHuge, kHuge);
      break;
    case RuleKind::kChecker:
      rule.items = table.Formula("items");
      rule.limit = table.Real("limit", 1 / kHuge, kHuge, 1);
      rule.describe = table.String("describe", "");
  }
  rule.fraction = table.Real("fraction", 0, 1, 1);
  rule.cap = table.Real("cap", 1, kHuge, 1);
  if (rule.fraction < 1 && rule.cap == 1)
    table.Fail("fraction", "a fraction under 1 needs a 'cap' over 1 for the rest");
  return rule;
}

void ReadTiming(TomlReader table, Problem& problem) {
  constexpr const char* kTurns[] = {"spaced", "sustained"};
  problem.sustained = table.Choice("turns", kTurns, 0) == 1;
  problem.turn_limit = absl::Milliseconds(table.Integer("limit_ms", 10, 60000, 1000));
  problem.max_pairs = table.Integer("max_pairs", 20, 2000, problem.max_pairs);
}

void ReadBaseline(TomlReader baseline, Problem& problem) {
  problem.compiles_baseline = baseline.Table("pytorch").Bool("compile", false);
  if (!baseline.Has("cublas")) return;
  TomlReader table = baseline.Table("cublas");
  const auto find = [&](const char* key, Role role) -> size_t {
    const auto tensor = std::ranges::find(problem.tensors, table.String(key), &Tensor::name);
    if (tensor != problem.tensors.end() && tensor->role == role && tensor->type >= DataType::kF32 &&
        tensor->type <= (role == Role::kInput ? DataType::kE4m3 : DataType::kBf16)) {
      return tensor - problem.tensors.begin();
    }
    table.Fail(key, absl::StrCat("'", key, "' must name an f32, f16 or bf16 ",
                                 kRoleNames[static_cast<int>(role)],
                                 role == Role::kInput ? ", or an e4m3 one" : ""));
    return 0;
  };
  const GemmBaseline gemm{find("a", Role::kInput), find("b", Role::kInput),
                          find("c", Role::kOutput), table.Bool("transpose_b", false)};
  if (!table.ok()) return;
  const DataType operands = problem.tensors[gemm.a].type;
  const DataType result = problem.tensors[gemm.c].type;
  const bool fp8 = operands == DataType::kE4m3;
  if (problem.tensors[gemm.b].type != operands ||
      (result != operands && result != DataType::kF32 && !fp8)) {
    table.Fail("c", "cuBLAS needs a and b of one type, and c of that type or f32");
  }
  if (fp8 && !gemm.transpose_b)
    table.Fail("transpose_b", "cuBLAS multiplies e4m3 only with transpose_b = true");
  problem.gemm = gemm;
}

ModuleCall ReadModuleCall(TomlReader table) {
  return {table.String("init", ""), table.String("forward"), table.Strings("state")};
}

Case ReadCase(TomlReader& table, const Problem& problem, Case shape) {
  for (const Dimension& dimension : problem.dimensions) {
    shape.dimensions[dimension.name] = table.Integer(dimension.name, 1, kMaxInt);
  }
  for (const auto& [name, value] : problem.scalars)
    shape.scalars[name] = table.Real(name, -kHuge, kHuge, value);
  if (table.Has("flops")) shape.own_flops = table.Real("flops", 0, kHuge);
  if (!table.ok()) return shape;
  absl::StatusOr<Case> resolved = ResolveCase(problem, shape);
  if (resolved.ok()) return *std::move(resolved);
  table.Fail("name", absl::StrCat("case ", shape.name, ": ", resolved.status().message()));
  return shape;
}

void ReadCases(TomlReader& root, Problem& problem) {
  root.Each("cases", limits::kCases, [&](TomlReader& table) {
    const std::string name = table.String("name");
    if (!IsPlainName(name) || name.starts_with("drawn-") ||
        std::ranges::count(problem.cases, name, &Case::name) > 0) {
      table.Fail("name",
                 "a case needs a name of its own, of letters, digits, '_', '-' and '.', and not "
                 "'drawn-...'");
    }
    problem.cases.push_back(
        ReadCase(table, problem, {.name = name, .scored = table.Bool("scored", false)}));
  });
  if (std::ranges::none_of(problem.cases, &Case::scored))
    root.Fail("cases", "no case has scored = true");
}

void ReadDefinition(TomlReader& root, Problem& problem) {
  if (const int64_t format = root.Integer("format", 1, kMaxInt); format != kFormat) {
    root.Fail("format", absl::StrCat("format ", format,
                                     " needs a newer kernseal; this one reads format ", kFormat));
  }
  problem.title = Printable(root.String("title"), 200);
  problem.precision = static_cast<Precision>(root.Choice("precision", kPrecisionNames));
  problem.unit = static_cast<Precision>(
      root.Choice("unit", kPrecisionNames, static_cast<size_t>(Precision::kFp32)));
  problem.bytes = root.Formula("bytes");
  problem.flops = root.Formula("flops");
  problem.nominal_counts = root.Bool("nominal_counts", false);
  if (root.Has("require")) problem.requirement = root.Formula("require");
  problem.drawn_cases = root.Integer("drawn_cases", 0, limits::kDrawnCases, problem.drawn_cases);
  problem.sampled_rows = root.Integer("sampled_rows", 1, kMaxInt, 0);

  std::set<std::string> taken = {"name",   "scored", "sm_count", "max_shared", "nullptr", "true",
                                 "false",  "let",    "scratch",  "zero",       "if",      "else",
                                 "errors", "signs",  "samples",  "flops",      "bytes"};
  if (root.Has("dimensions"))
    root.Each("dimensions", limits::kDimensions, [&](TomlReader& table) {
      problem.dimensions.push_back(ReadDimension(table, taken));
    });
  root.Each("tensors", limits::kTensors,
            [&](TomlReader& table) { problem.tensors.push_back(ReadTensor(table, taken)); });
  if (Outputs(problem).empty() || std::ranges::none_of(problem.tensors, &Tensor::is_input)) {
    root.Fail("tensors", "a problem needs an input and an output");
  }
  if (std::ranges::all_of(problem.tensors,
                          [](const Tensor& tensor) { return tensor.weight || !tensor.is_input(); }))
    root.Fail("tensors",
              "not every input can be a weight, or `prepare` could compute the whole answer");
  if (std::ranges::all_of(problem.tensors,
                          [](const Tensor& tensor) { return tensor.inert || !tensor.is_input(); }))
    root.Fail("tensors", "not every input can be inert");
  {
    TomlReader table = root.Table("scalars");
    for (const std::string& key : table.Keys())
      problem.scalars[Claim(table, key, key, taken)] = table.Real(key, -kHuge, kHuge);
  }
  problem.profiles = ReadProfiles(root.Table("profiles"), problem.tensors);
  problem.rule = ReadRule(root.Table("rule"));
  ReadTiming(root.Table("timing"), problem);
  ReadBaseline(root.Table("baseline"), problem);
  if (root.Has("module")) problem.module = ReadModuleCall(root.Table("module"));
  ReadCases(root, problem);
  if (root.ok() && problem.sampled_rows > 0) {
    const std::vector<size_t> outputs = Outputs(problem);
    const Tensor& output = problem.tensors[outputs[0]];
    if (outputs.size() > 1 || output.shape.size() < 2 || !IsFloat(output.type) ||
        problem.rule.kind != RuleKind::kCalibrated) {
      root.Fail("sampled_rows",
                "sampling needs the calibrated rule and one floating-point output that has rows");
    }
  }
}

// Returns the salt.
std::string ReadHidden(TomlReader& root, Problem& problem) {
  root.Integer("format", kFormat, kFormat);
  std::string salt = root.String("salt", "");
  if (salt.size() < 16) {
    root.Fail(
        "salt",
        "a secret salt must keep the problem's digest from revealing the cases. Add: salt = \"" +
            RandomHex(16) + "\"");
  }
  problem.hidden_time = absl::Milliseconds(root.Integer("time_ms", 100, 600000, 2000));
  root.Each("cases", limits::kCases, [&](TomlReader& table) {
    const std::string name = absl::StrCat("hidden-", problem.hidden_cases.size() + 1);
    problem.hidden_cases.push_back(ReadCase(table, problem, {.name = name}));
  });
  return salt;
}

template <typename Read>
absl::Status ReadToml(const Pack& pack, const std::string& file, Read read) {
  ASSIGN_OR_RETURN(const toml::table table, ParseToml(pack.at(file), file));
  absl::Status status;
  {
    TomlReader root(table, status);
    read(root);
  }
  return status;
}

absl::Status CheckFiles(const Problem& problem) {
  const auto has = [&](const std::string& file) { return problem.pack.contains(file); };
  for (const std::string part : {"generator", "reference", "checker", "baseline"}) {
    if (has(part + ".cu") && has(part + ".py"))
      return Invalid("there is both ", part, ".cu and ", part, ".py");
  }
  if (!has("statement.md")) return Invalid("statement.md is missing");
  if (!has("starter.cu") && !has("baseline.py")) return Invalid("starter.cu is missing");
  const std::string judging = problem.rule.kind == RuleKind::kChecker ? "checker" : "reference";
  for (const std::string& part : {judging, std::string("baseline")}) {
    if (FileOf(problem, part).empty() && (part != "baseline" || !problem.gemm))
      return Invalid(part, ".cu is missing, and there is no ", part, ".py");
  }
  if (problem.compiles_baseline && !has("baseline.py"))
    return Invalid("[baseline.pytorch] needs baseline.py");
  if (problem.sampled_rows > 0 && has("reference.py"))
    return Invalid("sampled_rows needs reference.cu");
  if (const std::string checker = FileOf(problem, "checker");
      !checker.empty() && judging != "checker") {
    return Invalid(checker, " would never run: it needs kind = \"checker\" under [rule]");
  }
  if (const std::string baseline = FileOf(problem, "baseline"); !baseline.empty() && problem.gemm)
    return Invalid("there is both ", baseline, " and [baseline.cublas]");
  return absl::OkStatus();
}

}  // namespace

std::string FileOf(const Problem& problem, const std::string& part) {
  for (const char* extension : {".cu", ".py"}) {
    if (problem.pack.contains(part + extension)) return part + extension;
  }
  return "";
}

bool HasPyTorchOracle(const Problem& problem) {
  const Pack& pack = problem.pack;
  return pack.contains("generator.py") || pack.contains("reference.py") ||
         pack.contains("checker.py");
}

bool NeedsPyTorch(const Problem& problem) {
  return HasPyTorchOracle(problem) || problem.pack.contains("baseline.py");
}

std::vector<size_t> Outputs(const Problem& problem) {
  std::vector<size_t> outputs;
  for (size_t i = 0; i < problem.tensors.size(); ++i) {
    if (problem.tensors[i].is_output()) outputs.push_back(i);
  }
  return outputs;
}

absl::StatusOr<Problem> ParseDefinition(const std::string& name, const std::string& text) {
  Problem problem{.name = name};
  RETURN_IF_ERROR(ReadToml({{"problem.toml", text}}, "problem.toml",
                           [&](TomlReader& root) { ReadDefinition(root, problem); }));
  return problem;
}

absl::StatusOr<Problem> ParseProblem(const std::string& name, Pack pack) {
  if (!IsPlainName(name))
    return Invalid("a problem's name has up to 64 letters, digits, '_', '-' and '.'");
  if (!pack.contains("problem.toml")) return Invalid("problem.toml is missing");
  ASSIGN_OR_RETURN(Problem problem, ParseDefinition(name, pack.at("problem.toml")));
  problem.pack = std::move(pack);
  RETURN_IF_ERROR(CheckFiles(problem));
  std::string salt;
  if (problem.pack.contains("hidden.toml")) {
    RETURN_IF_ERROR(ReadToml(problem.pack, "hidden.toml",
                             [&](TomlReader& root) { salt = ReadHidden(root, problem); }));
  }
  if (const auto file = problem.pack.find(kAdmissionFile); file != problem.pack.end()) {
    ASSIGN_OR_RETURN(problem.admission, ParseAdmission(file->second));
  }
  problem.definition = DefinitionDigest(problem);
  problem.digest = ScoreDigest(problem, salt);
  return problem;
}

}  // namespace kernseal
