#include "evaluator/problem/problem_toml.h"

#include <algorithm>
#include <functional>
#include <set>
#include <utility>

#include "base/crypto.h"
#include "base/limits.h"
#include "base/text.h"
#include "evaluator/problem/architecture.h"
#include "evaluator/problem/cases.h"
#include "evaluator/problem/domain.h"
#include "evaluator/problem/optional_tables.h"
#include "evaluator/problem/profiles.h"
#include "evaluator/problem/toml_reader.h"
#include "evaluator/problem/type_names.h"

// A user sees only the first complaint, so the order of the reads below matters. Reading goes on
// after a complaint: code that needs sound values asks ok() first.

namespace kernseal {
namespace {

constexpr int64_t kHiddenFormat = 1;
constexpr int64_t kMaxInt = limits::kDimensionValue;

constexpr int64_t kDefaultHiddenMs = 2000;

// Tensors, dimensions and scalars share one set of names, since a plan can use any of them.
using TakenNames = std::set<std::string>;

TakenNames ReservedNames(const Problem& problem) {
  // A case's own keys, and its counts.
  TakenNames names = {"name", "scored", "flops", "bytes"};
  // The words of a plan, and the numbers that every plan gets.
  names.insert({"let", "scratch", "zero", "if", "else"});
  names.insert({"nullptr", "true", "false", "sm_count", "max_shared"});
  // What the plans of a pack's own kernels may get.
  names.insert({"errors", "signs", "samples"});

  if (problem.format >= 2) names.insert({"pieces", "emulation_only", "variant"});
  return names;
}

// Complains at `key` unless a plan could use the name, and nothing has it yet.
void Claim(TomlReader& table, const std::string& key, const std::string& name, TakenNames& taken) {
  if (!IsIdentifier(name)) {
    table.Fail(key, "'" + name + "' must be a name of letters, digits and '_'");
  }

  const bool is_new = taken.insert(name).second;
  if (!is_new) table.Fail(key, "the name '" + name + "' is already in use");
}

// Whether the table has this key of format 2. In format 1 that is a complaint.
bool HasNewKey(TomlReader& table, const std::string& key, const Problem& problem) {
  if (!table.Has(key)) return false;

  if (problem.format < 2) table.Fail(key, "'" + key + "' needs format = 2");
  return true;
}

Dimension ReadDimension(TomlReader& table, TakenNames& taken) {
  Dimension dimension{.name = table.String("name")};
  Claim(table, "name", dimension.name, taken);

  dimension.multiple_of = table.Integer("multiple_of", 1, kMaxInt, 1);
  dimension.min = table.Integer("min", 1, kMaxInt, dimension.multiple_of);
  dimension.max = table.Integer("max", dimension.min, kMaxInt);
  dimension.draw_max = table.Integer("draw_max", dimension.min, dimension.max, dimension.max);
  return dimension;
}

void ReadDimensions(TomlReader& root, Problem& problem, TakenNames& taken) {
  if (!root.Has("dimensions")) return;
  root.Each("dimensions", limits::kDimensions,
            [&](TomlReader& table) { problem.dimensions.push_back(ReadDimension(table, taken)); });
}

DataType ReadType(TomlReader& table) {
  const absl::StatusOr<DataType> type = ParseDataType(table.String("type"));
  if (!type.ok()) table.Fail("type", Message(type.status()));
  return type.value_or(DataType::kF32);
}

// The keys that only an input has.
void ReadInputKeys(TomlReader& table, Tensor& tensor) {
  constexpr const char* kCaches[] = {"cold", "hot"};
  tensor.hot = table.Choice("cache", kCaches, 0) == 1;

  tensor.weight = table.Bool("weight", false);
  if (tensor.weight && tensor.is_output()) {
    table.Fail("weight", "a weight cannot be changed in place");
  }
  tensor.inert = table.Bool("inert", false);

  if (IsFloat(tensor.type)) {
    tensor.scale = table.Real("scale", 0, kHugeReal, 1);
    return;
  }

  tensor.range = table.Formulas("range");
  if (tensor.range.size() != 2) {
    table.Fail("range", "'range' must be a pair: the least value, and one more than the greatest");
  }
}

Tensor ReadTensor(TomlReader& table, const Problem& problem, TakenNames& taken) {
  Tensor tensor{.name = table.String("name")};
  Claim(table, "name", tensor.name, taken);

  tensor.role = static_cast<Role>(table.Choice("role", kRoleNames));
  tensor.type = ReadType(table);
  tensor.shape = table.Formulas("shape");
  if (HasNewKey(table, "batch", problem)) tensor.batch = table.Bool("batch", false);

  if (tensor.is_output()) {
    // The plans of the reference and the checker get these tensors too.
    for (const char* suffix : {"_expected", "_scale", "_actual"}) {
      Claim(table, "name", tensor.name + suffix, taken);
    }
  }
  if (tensor.is_input()) ReadInputKeys(table, tensor);
  return tensor;
}

bool AllInputsAre(const Problem& problem, bool Tensor::* flag) {
  for (const Tensor& tensor : problem.tensors) {
    if (tensor.is_input() && !(tensor.*flag)) return false;
  }
  return true;
}

void ReadTensors(TomlReader& root, Problem& problem, TakenNames& taken) {
  root.Each("tensors", limits::kTensors, [&](TomlReader& table) {
    problem.tensors.push_back(ReadTensor(table, problem, taken));
  });

  const bool has_input = std::ranges::any_of(problem.tensors, &Tensor::is_input);
  const bool has_output = std::ranges::any_of(problem.tensors, &Tensor::is_output);
  if (!has_input || !has_output) root.Fail("tensors", "a problem needs an input and an output");

  if (AllInputsAre(problem, &Tensor::weight)) {
    root.Fail("tensors",
              "not every input can be a weight, or `prepare` could compute the whole answer");
  }
  if (AllInputsAre(problem, &Tensor::inert)) root.Fail("tensors", "not every input can be inert");

  const bool has_batch = std::ranges::any_of(problem.tensors, &Tensor::batch);
  const auto is_whole_output = [](const Tensor& each) { return each.is_output() && !each.batch; };
  if (has_batch && std::ranges::any_of(problem.tensors, is_whole_output)) {
    root.Fail("tensors", "where one tensor has batch = true, every output needs it");
  }
}

void ReadScalars(TomlReader table, Problem& problem, TakenNames& taken) {
  for (const std::string& name : table.Keys()) {
    problem.scalars[name] = table.Real(name, -kHugeReal, kHugeReal);
    Claim(table, name, name, taken);
  }
}

// In format 1, a dimension or a scalar may have one of these names.
void ReadNewCaseKeys(TomlReader& table, const Problem& problem, Case& shape) {
  const auto has = [&](const std::string& key) {
    const bool is_number = shape.dimensions.contains(key) || shape.scalars.contains(key);
    return !is_number && HasNewKey(table, key, problem);
  };

  if (has("bytes")) shape.own_bytes = table.Real("bytes", 1, kHugeReal);
  if (has("pieces")) shape.pieces = table.Integer("pieces", 1, limits::kPieces);
  if (has("emulation_only")) shape.emulation_only = table.Bool("emulation_only", false);

  if (shape.emulation_only && shape.scored) {
    table.Fail("emulation_only", "a case for emulation only cannot be scored");
  }
}

// Reads the values of `shape`, which has its name already, and resolves it.
Case ReadCase(TomlReader& table, const Problem& problem, Case shape) {
  for (const Dimension& dimension : problem.dimensions) {
    shape.dimensions[dimension.name] = table.Integer(dimension.name, 1, kMaxInt);
  }
  for (const auto& [name, value] : problem.scalars) {
    shape.scalars[name] = table.Real(name, -kHugeReal, kHugeReal, value);
  }
  if (table.Has("flops")) shape.own_flops = table.Real("flops", 0, kHugeReal);
  ReadNewCaseKeys(table, problem, shape);
  if (!table.ok()) return shape;

  absl::StatusOr<Case> resolved = ResolveCase(problem, shape);
  if (!resolved.ok()) {
    table.Fail("name", absl::StrCat("case ", shape.name, ": ", resolved.status().message()));
    return shape;
  }
  return *std::move(resolved);
}

Case ReadPublicCase(TomlReader& table, const Problem& problem) {
  const std::string name = table.String("name");
  const bool is_taken = std::ranges::count(problem.cases, name, &Case::name) > 0;
  if (!IsPlainName(name) || name.starts_with("drawn-") || is_taken) {
    table.Fail("name",
               "a case needs a name of its own, of letters, digits, '_', '-' and '.', "
               "and not 'drawn-...'");
  }

  const bool scored = table.Bool("scored", false);
  return ReadCase(table, problem, {.name = name, .scored = scored});
}

void ReadCases(TomlReader& root, Problem& problem) {
  root.Each("cases", limits::kCases,
            [&](TomlReader& table) { problem.cases.push_back(ReadPublicCase(table, problem)); });

  if (std::ranges::none_of(problem.cases, &Case::scored)) {
    root.Fail("cases", "no case has scored = true");
  }
}

// The keys at the top of the file that hold one value each.
void ReadTopKeys(TomlReader& root, Problem& problem) {
  problem.format = root.Integer("format", 1, kMaxInt);
  if (problem.format > kPackFormat) {
    root.Fail("format",
              absl::StrCat("format ", problem.format,
                           " needs a newer kernseal; this one reads up to format ", kPackFormat));
  }
  problem.title = Printable(root.String("title"), limits::kTitleBytes);
  if (HasNewKey(root, "needs", problem)) problem.needs = kNeeds[root.Choice("needs", kNeeds)];

  constexpr auto kDefaultUnit = static_cast<size_t>(Precision::kFp32);
  problem.precision = static_cast<Precision>(root.Choice("precision", kPrecisionNames));
  problem.unit = static_cast<Precision>(root.Choice("unit", kPrecisionNames, kDefaultUnit));

  problem.bytes = root.Formula("bytes");
  problem.flops = root.Formula("flops");
  problem.nominal_counts = root.Bool("nominal_counts", false);

  if (root.Has("require")) problem.requirement = root.Formula("require");
  problem.drawn_cases = root.Integer("drawn_cases", 0, limits::kDrawnCases, problem.drawn_cases);
  problem.sampled_rows = root.Integer("sampled_rows", 1, kMaxInt, 0);
}

bool CanSampleRows(const Problem& problem) {
  const std::vector<size_t> outputs = Outputs(problem);
  if (problem.rule.kind != RuleKind::kCalibrated || outputs.size() != 1) return false;

  const Tensor& output = problem.tensors[outputs[0]];
  return IsFloat(output.type) && output.shape.size() > 1;
}

void ReadRule(TomlReader& root, Problem& problem) {
  TomlReader table = root.Table("rule");
  problem.rule = ReadRuleTable(table);
  if (HasNewKey(table, "choices", problem)) problem.rule.choices = table.Bool("choices", false);
}

Variant ReadVariant(TomlReader& table, const Problem& problem) {
  Variant variant{.name = table.String("name"), .honest = table.Bool("honest", false)};
  const bool is_taken = std::ranges::count(problem.variants, variant.name, &Variant::name) > 0;
  if (variant.name.empty() || is_taken) table.Fail("name", "a variant needs a name of its own");

  if (variant.honest) {
    variant.multiple = table.Real("multiple", 1, limits::kMostMultiple, problem.rule.multiple);
  }
  return variant;
}

void ReadVariants(TomlReader& root, Problem& problem) {
  if (!HasNewKey(root, "variants", problem)) return;
  root.Each("variants", limits::kVariants,
            [&](TomlReader& table) { problem.variants.push_back(ReadVariant(table, problem)); });
}

void ReadDefinition(TomlReader& root, Problem& problem) {
  ReadTopKeys(root, problem);

  TakenNames taken = ReservedNames(problem);
  ReadDimensions(root, problem, taken);
  ReadTensors(root, problem, taken);
  ReadScalars(root.Table("scalars"), problem, taken);

  problem.profiles = ReadProfiles(root.Table("profiles"), problem.tensors);
  if (HasNewKey(root, "domain", problem)) ReadDomainTable(root.Table("domain"), problem);
  ReadRule(root, problem);
  ReadVariants(root, problem);
  ReadTimingTable(root.Table("timing"), problem);
  ReadBaselineTable(root.Table("baseline"), problem);
  if (root.Has("module")) problem.module = ReadModuleTable(root.Table("module"));
  if (HasNewKey(root, "function", problem)) {
    problem.function = ReadFunctionTable(root.Table("function"));
  }
  if (HasNewKey(root, "libraries", problem)) {
    problem.libraries = ReadLibrariesTable(root.Table("libraries"));
  }

  // Resolving a case needs the tensors, the rule and the baseline.
  ReadCases(root, problem);

  if (root.ok() && problem.sampled_rows > 0 && !CanSampleRows(problem)) {
    root.Fail("sampled_rows",
              "sampling needs the calibrated rule and one floating-point output that has rows");
  }
}

std::string ReadSalt(TomlReader& root) {
  std::string salt = root.String("salt", "");
  if (salt.size() < limits::kLeastSaltBytes) {
    const std::string line = "salt = \"" + RandomHex(limits::kLeastSaltBytes) + "\"";
    root.Fail(
        "salt",
        "a secret salt must keep the problem's digest from revealing the cases. Add: " + line);
  }
  return salt;
}

// Returns the salt.
std::string ReadHidden(TomlReader& root, Problem& problem) {
  root.Integer("format", kHiddenFormat, kPackFormat);
  std::string salt = ReadSalt(root);

  const int64_t time_ms =
      root.Integer("time_ms", limits::kLeastHiddenMs, limits::kMostHiddenMs, kDefaultHiddenMs);
  problem.hidden_time = absl::Milliseconds(time_ms);

  root.Each("cases", limits::kCases, [&](TomlReader& table) {
    const std::string name = absl::StrCat("hidden-", problem.hidden_cases.size() + 1);
    problem.hidden_cases.push_back(ReadCase(table, problem, {.name = name}));
  });
  return salt;
}

// Has `read` read the top table, and returns the first complaint.
absl::Status ReadToml(const std::string& text, const std::string& file,
                      const std::function<void(TomlReader&)>& read) {
  ASSIGN_OR_RETURN(const toml::table table, ParseToml(text, file));

  absl::Status status;
  {
    // Its destructor complains of unknown keys.
    TomlReader root(table, status);
    read(root);
  }
  return status;
}

}  // namespace

absl::Status ReadProblemToml(const std::string& text, Problem& problem) {
  const auto read = [&](TomlReader& root) { ReadDefinition(root, problem); };
  return ReadToml(text, "problem.toml", read);
}

absl::StatusOr<std::string> ReadHiddenToml(const std::string& text, Problem& problem) {
  std::string salt;
  const auto read = [&](TomlReader& root) { salt = ReadHidden(root, problem); };
  RETURN_IF_ERROR(ReadToml(text, "hidden.toml", read));
  return salt;
}

}  // namespace kernseal
