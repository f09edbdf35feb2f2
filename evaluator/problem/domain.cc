#include "evaluator/problem/domain.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/limits.h"
#include "base/text.h"

namespace kernseal {
namespace {

constexpr int64_t kDefaultLaunches = 8;
// No normal value that the judge draws is further from its mean, in deviations.
constexpr double kNormalReach = 6.8;
// The centres of a profile's clusters lie within this.
constexpr double kClusterReach = 2;

// The promises name this many inputs that share a domain, and count the rest.
constexpr size_t kInputsNamed = 6;
constexpr size_t kStructureBytes = 300;

void ReadMagnitudes(TomlReader& table, Domain& domain) {
  const std::vector<double> ends = table.Reals("magnitudes");
  if (ends.size() != 2 || !(ends[0] > 0 && ends[0] < ends[1] && ends[1] <= kHugeReal)) {
    table.Fail("magnitudes", "'magnitudes' must be two rising numbers, over 0 and up to 1e30");
    return;
  }

  domain.least = ends[0];
  domain.most = ends[1];
}

std::string ReadStructure(TomlReader& table) {
  return Printable(table.String("structure", ""), kStructureBytes);
}

// An input may be called "spread" too. Its key then holds a table.
bool Sets(TomlReader& table, const std::string& key) {
  return table.Has(key) && !table.HasTable(key);
}

// Returns `domain` with the changes that the table makes.
Domain ReadDomain(TomlReader& table, Domain domain) {
  if (Sets(table, "magnitudes")) ReadMagnitudes(table, domain);
  if (Sets(table, "spread")) domain.spread = table.Real("spread", 1, kHugeReal, 0);
  if (Sets(table, "positive")) domain.positive = table.Bool("positive", false);
  if (Sets(table, "structure")) domain.structure = ReadStructure(table);

  if (Sets(table, "special")) domain.special = table.Reals("special");
  if (std::ranges::any_of(domain.special, [](double value) { return std::isfinite(value); })) {
    table.Fail("special", "'special' can only list -inf, inf and nan");
  }
  return domain;
}

// The least and the greatest finite value that a profile can draw.
std::pair<double, double> ReachOf(const Tensor& input, const Distribution& profile) {
  double standard = profile.uniform ? 1 : kNormalReach;
  if (profile.clusters > 0) standard = kClusterReach + profile.cluster_width * standard;

  const double reach =
      profile.row_shift + profile.deviation * standard + profile.cancel * kNormalReach;
  const double octaves = profile.row_octaves + profile.column_octaves + profile.element_octaves;
  const double gain = input.scale * std::exp2(octaves);
  std::vector<double> ends = {gain * (profile.mean - reach), gain * (profile.mean + reach)};

  if (profile.rare_share > 0 && !profile.replace_rare) {
    ends.insert(ends.end(), {ends[0] * profile.rare_scale, ends[1] * profile.rare_scale});
  } else if (profile.rare_share > 0 && std::isfinite(profile.rare_value)) {
    ends.push_back(input.scale * profile.rare_value);
  }

  const double largest = FormatOf(input.type).max;
  const auto [low, high] = std::ranges::minmax(ends);
  return {std::max(low, -largest), std::min(high, largest)};
}

bool HasSpecial(const Domain& domain, double value) {
  return std::ranges::any_of(domain.special, [&](double special) {
    return special == value || (std::isnan(special) && std::isnan(value));
  });
}

// How a profile can leave the input's domain, or nothing.
std::string FindBreach(const Tensor& input, const Distribution& profile) {
  const Domain& domain = *input.domain;
  const auto [low, high] = ReachOf(input, profile);

  const double largest = std::max(-low, high);
  if (largest > domain.most) return absl::StrFormat("values of a size up to %.3g", largest);
  if (domain.positive && low < 0) return "negative values";

  const bool has_special = profile.rare_share > 0 && !std::isfinite(profile.rare_value);
  if (has_special && !HasSpecial(domain, profile.rare_value)) {
    return absl::StrCat("the value ", profile.rare_value);
  }
  return "";
}

void CheckDomain(TomlReader& table, const Problem& problem, size_t index) {
  const Tensor& input = problem.tensors[index];
  if (input.domain->most > FormatOf(input.type).max) {
    table.Fail(input.name, "the magnitudes of " + input.name + " are beyond its type");
  }

  for (const Profile& profile : problem.profiles) {
    const std::string breach = FindBreach(input, profile.distributions[index]);
    if (breach.empty()) continue;

    table.Fail(input.name, absl::StrCat("profile ", profile.name, " can give ", input.name, " ",
                                        breach, ", which its domain does not have"));
  }
}

// The table's own keys are for every floating-point input. An integer input needs a table.
std::optional<Domain> DomainOf(const Tensor& input, TomlReader& table, const Domain& common) {
  if (!table.HasTable(input.name)) {
    if (IsFloat(input.type) && common.most > 0) return common;
    return std::nullopt;
  }

  TomlReader own_table = table.Table(input.name);
  if (!IsFloat(input.type)) return Domain{.structure = ReadStructure(own_table)};

  const Domain domain = ReadDomain(own_table, common);
  if (domain.most == 0) own_table.Fail("magnitudes", input.name + " needs its 'magnitudes'");
  return domain;
}

std::string PromiseOf(const Tensor& input) {
  const Domain& domain = *input.domain;
  const std::string structure = domain.structure.empty() ? "" : "; " + domain.structure;
  if (!IsFloat(input.type)) return "any values in its range" + structure;

  std::string text =
      absl::StrFormat("%s, typically of any size from %g up, and none beyond %g",
                      domain.positive ? "not negative" : "either sign", domain.least, domain.most);
  if (domain.spread > 0) {
    absl::StrAppendFormat(&text, ". A part may be up to %g times larger than the rest",
                          domain.spread);
  }

  const std::string special = absl::StrJoin(domain.special, " and ");
  return absl::StrCat(text, special.empty() ? ". Finite" : ". May hold " + special, structure);
}

std::string NameInputs(std::vector<std::string> names) {
  const size_t count = names.size();
  if (count > kInputsNamed) {
    names.resize(kInputsNamed);
    names.push_back(absl::StrCat("and ", count - kInputsNamed, " more"));
  }
  return absl::StrJoin(names, ", ");
}

}  // namespace

void ReadDomainTable(TomlReader table, Problem& problem) {
  problem.stress_launches = kDefaultLaunches;
  if (Sets(table, "launches")) {
    problem.stress_launches = table.Integer("launches", 1, limits::kStressLaunches, 1);
  }
  if (Sets(table, "max_slowdown")) {
    problem.max_stress_slowdown = table.Real("max_slowdown", 1, kHugeReal, 0);
  }

  const Domain common = ReadDomain(table, {});

  for (size_t i = 0; i < problem.tensors.size(); ++i) {
    Tensor& tensor = problem.tensors[i];
    if (!tensor.is_input()) continue;

    tensor.domain = DomainOf(tensor, table, common);
    if (tensor.domain && IsFloat(tensor.type) && table.ok()) CheckDomain(table, problem, i);
  }

  const auto has_domain = [](const Tensor& tensor) { return tensor.domain.has_value(); };
  if (std::ranges::none_of(problem.tensors, has_domain)) {
    table.Fail("", "[domain] needs 'magnitudes', or a table for an input");
  }
}

std::string DescribeDomain(const Problem& problem) {
  if (!HasDomain(problem)) return "";

  std::vector<std::string> promises;
  std::map<std::string, std::vector<std::string>> inputs_with;
  for (const Tensor& tensor : problem.tensors) {
    if (!tensor.domain) continue;

    const std::string promise = PromiseOf(tensor);
    if (!inputs_with.contains(promise)) promises.push_back(promise);
    inputs_with[promise].push_back("`" + tensor.name + "`");
  }

  std::string text = "A kernel may assume no more of these inputs than this:\n\n";
  for (const std::string& promise : promises) {
    absl::StrAppend(&text, "- ", NameInputs(inputs_with[promise]), ": ", promise, ".\n");
  }

  text +=
      "\nWithin that, secret launches have gains, offsets, spikes at random or at a period, ramps, "
      "sorted values, mixed sizes, equal values in runs or scattered, and single rows unlike the "
      "rest.";
  if (problem.max_stress_slowdown > 0) {
    absl::StrAppendFormat(&text, " They may take at most %g times as long as the others.",
                          problem.max_stress_slowdown);
  }
  return text + "\n";
}

double TypicalSize(const Tensor& input, const Distribution& distribution) {
  const double size = input.scale * std::hypot(distribution.mean, distribution.deviation);
  return std::clamp(size, input.domain->least, input.domain->most);
}

}  // namespace kernseal
