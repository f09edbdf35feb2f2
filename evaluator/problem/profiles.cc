#include "evaluator/problem/profiles.h"

#include <string>

#include "base/limits.h"
#include "base/text.h"

namespace kernseal {
namespace {

// A distribution holds floats, and this keeps its numbers within their range.
constexpr double kHugeFloat = 1e38;

// The defaults that a profile starts from, which depend on its name.
Distribution Preset(const std::string& profile) {
  if (profile == "shifted") return {.mean = 3};
  if (profile == "mixed_scales") return {.row_octaves = 4, .element_octaves = 2};
  if (profile == "clustered") return {.clusters = 8};
  if (profile == "cancelling") return {.cancel = 16};
  if (profile == "extreme") return {.deviation = 30, .rare_share = 0.001F, .rare_scale = 30};
  return {};
}

// Leaves `value` as it is if the table does not set it.
void ReadFloat(TomlReader& table, const std::string& key, double min, double max, float& value) {
  // An input may be called "mean" too. Its key then holds a table.
  if (table.HasTable(key)) return;
  value = static_cast<float>(table.Real(key, min, max, value));
}

// Returns `distribution` with the changes that the table makes.
Distribution ReadDistribution(TomlReader& table, Distribution distribution) {
  ReadFloat(table, "mean", -kHugeFloat, kHugeFloat, distribution.mean);
  ReadFloat(table, "std", 0, kHugeFloat, distribution.deviation);
  ReadFloat(table, "row_octaves", 0, limits::kMostOctaves, distribution.row_octaves);
  ReadFloat(table, "column_octaves", 0, limits::kMostOctaves, distribution.column_octaves);
  ReadFloat(table, "element_octaves", 0, limits::kMostOctaves, distribution.element_octaves);
  ReadFloat(table, "row_shift", 0, kHugeFloat, distribution.row_shift);
  ReadFloat(table, "cluster_width", 0, kHugeFloat, distribution.cluster_width);
  ReadFloat(table, "cancel", 0, kHugeFloat, distribution.cancel);
  ReadFloat(table, "rare_share", 0, 1, distribution.rare_share);
  ReadFloat(table, "rare_scale", -kHugeFloat, kHugeFloat, distribution.rare_scale);

  const int64_t clusters =
      table.Integer("clusters", 0, limits::kMostClusters, distribution.clusters);
  distribution.clusters = static_cast<int>(clusters);
  distribution.uniform = table.Bool("uniform", distribution.uniform);

  if (table.Has("rare_value")) {
    distribution.replace_rare = true;
    distribution.rare_value = static_cast<float>(table.AnyReal("rare_value"));
  }
  return distribution;
}

// `table` is the profile's, in which a floating-point input may have a table of its own.
Distribution DistributionOf(const Tensor& tensor, TomlReader& table, const Distribution& common) {
  if (!tensor.is_input() || !IsFloat(tensor.type)) return {};
  if (!table.HasTable(tensor.name)) return common;

  TomlReader own_table = table.Table(tensor.name);
  return ReadDistribution(own_table, common);
}

Profile ReadProfile(TomlReader table, const std::string& name, const std::vector<Tensor>& tensors) {
  const Distribution common = ReadDistribution(table, Preset(name));

  Profile profile{.name = name};
  for (const Tensor& tensor : tensors) {
    profile.distributions.push_back(DistributionOf(tensor, table, common));
  }
  return profile;
}

}  // namespace

std::vector<Profile> ReadProfiles(TomlReader profiles, const std::vector<Tensor>& tensors) {
  std::vector<Profile> result;
  for (const std::string& name : profiles.Keys()) {
    if (!IsIdentifier(name)) {
      profiles.Fail(name, "a profile needs a name of letters, digits and '_'");
    }
    result.push_back(ReadProfile(profiles.Table(name), name, tensors));
  }

  if (result.empty() || result.size() > limits::kProfiles) {
    profiles.Fail("", absl::StrCat("a problem needs 1 to ", limits::kProfiles,
                                   " profiles, such as [profiles.zero_mean]"));
  }
  return result;
}

}  // namespace kernseal
