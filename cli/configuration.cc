#include "cli/configuration.h"

#include <algorithm>

#include "absl/strings/str_replace.h"
#include "base/limits.h"
#include "base/text.h"
#include "cli/sources.h"
#include "evaluator/problem/toml_reader.h"

namespace kernseal {
namespace {

constexpr const char* kPaths[] = {"state",    "problems", "headers",    "python",
                                  "tls-cert", "tls-key",  "token-file", "ca"};

absl::StatusOr<std::string> TextOf(const toml::node& node) {
  if (node.is_string()) return node.as_string()->get();
  if (node.is_boolean()) return node.as_boolean()->get() ? "true" : "false";
  if (node.is_integer()) return absl::StrCat(node.as_integer()->get());
  if (node.is_floating_point()) return absl::StrCat(node.as_floating_point()->get());
  return Invalid("it must be text, a number, true or false, or a list of these");
}

}  // namespace

absl::StatusOr<std::map<std::string, std::vector<std::string>>> ReadConfiguration(
    const std::string& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadNamedFile(path, limits::kSmallFileBytes));
  ASSIGN_OR_RETURN(const toml::table table, ParseToml(NormalizeText(text), path));
  std::map<std::string, std::vector<std::string>> settings;
  for (const auto& [key, node] : table) {
    const std::string name = absl::StrReplaceAll(std::string(key.str()), {{"_", "-"}});
    const toml::array* list = node.as_array();
    std::vector<std::string>& values = settings[name];
    for (size_t i = 0; i < (list != nullptr ? list->size() : 1); ++i) {
      const absl::StatusOr<std::string> value = TextOf(list != nullptr ? (*list)[i] : node);
      RETURN_IF_ERROR(WithContext(value.status(),
                                  absl::StrCat(path, ":", node.source().begin.line, ": ", name)));
      values.push_back(std::ranges::count(kPaths, name) > 0
                           ? (fs::absolute(path).parent_path() / *value).string()
                           : *value);
    }
  }
  return settings;
}

}  // namespace kernseal
