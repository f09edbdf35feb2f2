#include "cli/configuration.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/str_replace.h"
#include "base/limits.h"
#include "base/text_file.h"
#include "cli/sources.h"
#include "evaluator/problem/toml_reader.h"

namespace kernseal {
namespace {

// The keys whose values are paths.
constexpr const char* kPathKeys[] = {"state",    "problems", "headers",    "python",
                                     "tls-cert", "tls-key",  "token-file", "ca"};

absl::StatusOr<std::string> TextOf(const toml::node& node) {
  if (node.is_string()) return node.as_string()->get();
  if (node.is_boolean()) return node.as_boolean()->get() ? "true" : "false";
  if (node.is_integer()) return absl::StrCat(node.as_integer()->get());
  if (node.is_floating_point()) return absl::StrCat(node.as_floating_point()->get());
  return Invalid("it must be text, a number, true or false, or a list of these");
}

// The elements of a list, or else the one value.
std::vector<const toml::node*> ElementsOf(const toml::node& node) {
  const toml::array* list = node.as_array();
  if (list == nullptr) return {&node};

  std::vector<const toml::node*> elements;
  elements.reserve(list->size());
  for (const toml::node& element : *list) elements.push_back(&element);
  return elements;
}

// One of the values of the key `name`, in the file at `path`.
std::string ResolveIfPath(const std::string& name, const std::string& value,
                          const std::string& path) {
  if (std::ranges::count(kPathKeys, name) == 0) return value;

  // No shell has seen it.
  const char* const home = std::getenv("HOME");
  if (home != nullptr && (value == "~" || value.starts_with("~/"))) return home + value.substr(1);

  const fs::path folder = fs::absolute(path).parent_path();
  return (folder / value).string();
}

}  // namespace

absl::StatusOr<ConfiguredValues> ReadConfiguration(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadNamedFile(path, limits::kSmallFileBytes));
  ASSIGN_OR_RETURN(const toml::table table, ParseToml(NormalizeText(text), path));

  ConfiguredValues settings;
  for (const auto& [key, node] : table) {
    const std::string name = absl::StrReplaceAll(std::string(key.str()), {{"_", "-"}});
    const std::string place = absl::StrCat(path, ":", node.source().begin.line, ": ", name);

    std::vector<std::string>& values = settings[name];
    for (const toml::node* element : ElementsOf(node)) {
      const absl::StatusOr<std::string> value = TextOf(*element);
      if (!value.ok()) return WithContext(value.status(), place);
      values.push_back(ResolveIfPath(name, *value, path));
    }
  }
  return settings;
}

}  // namespace kernseal
