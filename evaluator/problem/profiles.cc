#include "evaluator/problem/profiles.h"

#include "base/limits.h"
#include "base/text.h"

namespace kernseal {
namespace {

Distribution Preset(const std::string& profile) {
  if (profile == "shifted") return {.mean = 3};
  if (profile == "mixed_scales") return {.row_octaves = 4, .element_octaves = 2};
  if (profile == "clustered") return {.clusters = 8};
  if (profile == "cancelling") return {.cancel = 16};
  if (profile == "extreme") return {.deviation = 30, .rare_share = 0.001F, .rare_scale = 30};
  return {};
}

Distribution ReadDistribution(TomlReader& table, Distribution result) {
  constexpr double kHuge = 1e38;
  const auto read = [&](const char* key, float& value, double min, double max) {
    // An input may be called "mean" too. Its key then holds a table.
    if (!table.HasTable(key)) value = static_cast<float>(table.Real(key, min, max, value));
  };
  read("mean", result.mean, -kHuge, kHuge);
  read("std", result.deviation, 0, kHuge);
  read("row_octaves", result.row_octaves, 0, 120);
  read("column_octaves", result.column_octaves, 0, 120);
  read("element_octaves", result.element_octaves, 0, 120);
  read("row_shift", result.row_shift, 0, kHuge);
  read("cluster_width", result.cluster_width, 0, kHuge);
  read("cancel", result.cancel, 0, kHuge);
  read("rare_share", result.rare_share, 0, 1);
  read("rare_scale", result.rare_scale, -kHuge, kHuge);
  result.clusters = static_cast<int>(table.Integer("clusters", 0, 1 << 24, result.clusters));
  result.uniform = table.Bool("uniform", result.uniform);
  if (table.Has("rare_value")) {
    result.replace_rare = true;
    result.rare_value = static_cast<float>(table.AnyReal("rare_value"));
  }
  return result;
}

}  // namespace

std::vector<Profile> ReadProfiles(TomlReader profiles, const std::vector<Tensor>& tensors) {
  std::vector<Profile> result;
  for (const std::string& name : profiles.Keys()) {
    if (!IsIdentifier(name))
      profiles.Fail(name, "a profile needs a name of letters, digits and '_'");
    TomlReader table = profiles.Table(name);
    const Distribution common = ReadDistribution(table, Preset(name));
    Profile& profile =
        result.emplace_back(Profile{name, std::vector<Distribution>(tensors.size())});
    for (size_t i = 0; i < tensors.size(); ++i) {
      if (!tensors[i].is_input() || !IsFloat(tensors[i].type)) continue;
      profile.distributions[i] = common;
      if (!table.HasTable(tensors[i].name)) continue;
      TomlReader own = table.Table(tensors[i].name);
      profile.distributions[i] = ReadDistribution(own, common);
    }
  }
  if (result.empty() || result.size() > limits::kProfiles) {
    profiles.Fail("", absl::StrCat("a problem needs 1 to ", limits::kProfiles,
                                   " profiles, such as [profiles.zero_mean]"));
  }
  return result;
}

}  // namespace kernseal
