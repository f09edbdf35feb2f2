#include "evaluator/problem/digest.h"

#include <type_traits>

#include "absl/strings/str_join.h"
#include "base/crypto.h"
#include "evaluator/problem/source_text.h"

// Every word, value and order below is part of the released digests. A new setting must add its
// part only where a pack uses it, so that the other packs keep their digests.

namespace kernseal {
namespace {

// The text that stands for a value in a digest.
template <typename T>
std::string Part(const T& value) {
  if constexpr (std::is_same_v<T, Expression>) {
    return value.Text();
  } else if constexpr (std::is_floating_point_v<T>) {
    return ToString(double{value});
  } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    return absl::StrCat(static_cast<int64_t>(value));
  } else {
    return value;
  }
}

// Adds each value as a part of its own.
template <typename... Values>
void Add(Digest& digest, const Values&... values) {
  (digest.Add(Part(values)), ...);
}

void AddSettings(Digest& digest, const Problem& problem) {
  Add(digest, problem.precision, problem.bytes, problem.flops);
  Add(digest, problem.drawn_cases, problem.sampled_rows);
  Add(digest, problem.sustained, absl::ToInt64Milliseconds(problem.turn_limit), problem.max_pairs);

  if (problem.nominal_counts) Add(digest, "nominal counts");
  if (HasDomain(problem)) {
    Add(digest, "stress", problem.stress_launches, problem.max_stress_slowdown);
  }
  if (problem.compiles_baseline) Add(digest, "compile");
  if (problem.module) {
    const ModuleCall& call = *problem.module;
    Add(digest, "module", call.init, call.forward, absl::StrJoin(call.state, "\n"));
  }
  if (problem.requirement) Add(digest, "require", *problem.requirement);
  if (problem.function)
    Add(digest, "function", problem.function->name, problem.function->arguments);
}

void AddLibraries(Digest& digest, const Libraries& libraries) {
  if (libraries.all) Add(digest, "all operators");
  for (const std::string& name : libraries.operators) Add(digest, "operator", name);
  if (libraries.min_own_share > 0) Add(digest, "least own share", libraries.min_own_share);
}

void AddDimension(Digest& digest, const Dimension& dimension) {
  Add(digest, "dimension", dimension.name);
  Add(digest, dimension.min, dimension.max, dimension.multiple_of, dimension.draw_max);
}

void AddDomain(Digest& digest, const Domain& domain) {
  Add(digest, "domain", domain.least, domain.most, domain.spread, domain.positive);
  for (const double value : domain.special) Add(digest, absl::StrCat(value));
}

void AddTensor(Digest& digest, const Tensor& tensor) {
  Add(digest, "tensor", tensor.name, tensor.role, tensor.type);
  Add(digest, tensor.hot, tensor.scale, tensor.shape.size());
  if (tensor.weight) Add(digest, "weight");
  if (tensor.inert) Add(digest, "inert");
  if (tensor.batch) Add(digest, "batch");
  if (tensor.domain) AddDomain(digest, *tensor.domain);

  for (const Expression& length : tensor.shape) Add(digest, length);
  for (const Expression& bound : tensor.range) Add(digest, bound);
}

void AddCase(Digest& digest, const Case& shape) {
  Add(digest, "case", shape.name, shape.scored);
  for (const auto& [name, value] : shape.dimensions) Add(digest, name, value);
  for (const auto& [name, value] : shape.scalars) Add(digest, name, value);
  if (shape.own_flops) Add(digest, "flops", *shape.own_flops);
  if (shape.own_bytes) Add(digest, "bytes", *shape.own_bytes);
  if (shape.pieces > 1) Add(digest, "pieces", shape.pieces);
  if (shape.emulation_only) Add(digest, "emulation only");
}

void AddProfile(Digest& digest, const Profile& profile) {
  Add(digest, "profile", profile.name);
  for (const Distribution& input : profile.distributions) {
    Add(digest, input.mean, input.deviation);
    Add(digest, input.row_octaves, input.column_octaves, input.element_octaves);
    Add(digest, input.row_shift, input.cluster_width, input.cancel);
    Add(digest, input.rare_share, input.rare_scale, input.rare_value);
    Add(digest, input.clusters, input.uniform, input.replace_rare);
  }
}

void AddRule(Digest& digest, const Rule& rule) {
  Add(digest, "rule", rule.kind);
  Add(digest, rule.multiple, rule.atol, rule.rtol, rule.limit, rule.fraction, rule.cap, rule.items);
  Add(digest, rule.bounds_bias, rule.repeatable, rule.allow_lower_precision);
  if (rule.choices) Add(digest, "choices");
}

bool IsHonestSample(const std::string& path) {
  const bool is_code = path.ends_with(".cu") || path.ends_with(".py");
  return path == "starter.cu" || (is_code && path.starts_with("solutions/"));
}

void AddSources(Digest& digest, const Problem& problem) {
  for (const auto& [path, text] : problem.pack) {
    const bool is_covered = IsTrustedSource(path) || (problem.format >= 2 && IsHonestSample(path));
    if (!is_covered) continue;

    const std::string essence = path.ends_with(".py") ? PythonEssence(text) : Essence(text);
    Add(digest, "file", path, essence);
  }
}

}  // namespace

bool IsTrustedSource(const std::string& path) {
  const bool at_top = path.find('/') == std::string::npos;
  const bool is_code = path.ends_with(".cu") || path.ends_with(".cuh") || path.ends_with(".py");
  return at_top && is_code && path != "starter.cu";
}

std::string DefinitionDigest(const Problem& problem) {
  Digest digest;
  Add(digest, absl::StrCat("kernseal problem ", problem.format));
  AddSettings(digest, problem);

  for (const Dimension& dimension : problem.dimensions) AddDimension(digest, dimension);
  for (const Tensor& tensor : problem.tensors) AddTensor(digest, tensor);
  for (const auto& [name, value] : problem.scalars) Add(digest, "scalar", name, value);
  for (const Case& shape : problem.cases) AddCase(digest, shape);
  for (const Profile& profile : problem.profiles) AddProfile(digest, profile);

  AddRule(digest, problem.rule);
  for (const Variant& variant : problem.variants) {
    Add(digest, "variant", variant.name, variant.honest, variant.multiple);
  }
  if (problem.gemm) {
    const GemmBaseline& gemm = *problem.gemm;
    Add(digest, "cublas", gemm.a, gemm.b, gemm.c, gemm.transpose_b);
  }

  AddSources(digest, problem);
  return digest.Hex();
}

std::string ScoreDigest(const Problem& problem, const std::string& salt) {
  Digest digest;
  Add(digest, problem.definition);

  if (problem.admission) {
    for (const auto& [key, tolerance] : problem.admission->tolerances) {
      Add(digest, key, tolerance.element, tolerance.row, tolerance.bias);
    }
  }

  // An admission does not depend on these, so an operator can change them without another.
  AddLibraries(digest, problem.libraries);

  if (!problem.hidden_cases.empty()) {
    Add(digest, "hidden", salt, absl::ToInt64Milliseconds(problem.hidden_time));
    for (const Case& shape : problem.hidden_cases) AddCase(digest, shape);
  }
  return digest.Hex();
}

}  // namespace kernseal
