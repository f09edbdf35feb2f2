#include "evaluator/problem/digest.h"

#include <type_traits>

#include "absl/strings/str_join.h"
#include "base/crypto.h"
#include "evaluator/problem/source_text.h"

namespace kernseal {
namespace {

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

template <typename... Values>
void Add(Digest& digest, const Values&... values) {
  (digest.Add(Part(values)), ...);
}

void AddCase(Digest& digest, const Case& shape) {
  Add(digest, "case", shape.name, shape.scored);
  for (const auto& [name, value] : shape.dimensions) Add(digest, name, value);
  for (const auto& [name, value] : shape.scalars) Add(digest, name, value);
  if (shape.own_flops) Add(digest, "flops", *shape.own_flops);
}

}  // namespace

bool IsTrustedSource(const std::string& path) {
  return path.find('/') == std::string::npos && path != "starter.cu" &&
         (path.ends_with(".cu") || path.ends_with(".cuh") || path.ends_with(".py"));
}

std::string DefinitionDigest(const Problem& problem) {
  Digest digest;
  Add(digest, "kernseal problem 1", problem.precision, problem.bytes, problem.flops,
      problem.drawn_cases, problem.sampled_rows, problem.sustained,
      absl::ToInt64Milliseconds(problem.turn_limit), problem.max_pairs);
  if (problem.nominal_counts) Add(digest, "nominal counts");
  if (problem.compiles_baseline) Add(digest, "compile");
  if (const auto& module = problem.module)
    Add(digest, "module", module->init, module->forward, absl::StrJoin(module->state, "\n"));
  if (problem.requirement) Add(digest, "require", *problem.requirement);
  for (const Dimension& d : problem.dimensions)
    Add(digest, "dimension", d.name, d.min, d.max, d.multiple_of, d.draw_max);
  for (const Tensor& tensor : problem.tensors) {
    Add(digest, "tensor", tensor.name, tensor.role, tensor.type, tensor.hot, tensor.scale,
        tensor.shape.size());
    if (tensor.weight) Add(digest, "weight");
    if (tensor.inert) Add(digest, "inert");
    for (const Expression& length : tensor.shape) Add(digest, length);
    for (const Expression& bound : tensor.range) Add(digest, bound);
  }
  for (const auto& [name, value] : problem.scalars) Add(digest, "scalar", name, value);
  for (const Case& shape : problem.cases) AddCase(digest, shape);
  for (const Profile& profile : problem.profiles) {
    Add(digest, "profile", profile.name);
    for (const Distribution& d : profile.distributions) {
      Add(digest, d.mean, d.deviation, d.row_octaves, d.column_octaves, d.element_octaves,
          d.row_shift, d.cluster_width, d.cancel, d.rare_share, d.rare_scale, d.rare_value,
          d.clusters, d.uniform, d.replace_rare);
    }
  }
  const Rule& rule = problem.rule;
  Add(digest, "rule", rule.kind, rule.multiple, rule.atol, rule.rtol, rule.limit, rule.fraction,
      rule.cap, rule.items, rule.bounds_bias, rule.repeatable, rule.allow_lower_precision);
  if (const auto& gemm = problem.gemm)
    Add(digest, "cublas", gemm->a, gemm->b, gemm->c, gemm->transpose_b);
  for (const auto& [path, text] : problem.pack) {
    if (IsTrustedSource(path))
      Add(digest, "file", path, path.ends_with(".py") ? PythonEssence(text) : Essence(text));
  }
  return digest.Hex();
}

std::string ScoreDigest(const Problem& problem, const std::string& salt) {
  Digest digest;
  Add(digest, problem.definition);
  if (problem.admission) {
    for (const auto& [key, limits] : problem.admission->tolerances)
      Add(digest, key, limits.element, limits.row, limits.bias);
  }
  if (!problem.hidden_cases.empty())
    Add(digest, "hidden", salt, absl::ToInt64Milliseconds(problem.hidden_time));
  for (const Case& shape : problem.hidden_cases) AddCase(digest, shape);
  return digest.Hex();
}

}  // namespace kernseal
