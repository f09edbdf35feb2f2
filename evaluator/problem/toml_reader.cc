#include "evaluator/problem/toml_reader.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_join.h"
#include "base/text.h"

namespace kernseal {
namespace {

// TOML tells 1 from 1.0, and a user should not have to.
std::optional<double> AsReal(const toml::node& node) {
  if (node.is_integer()) return static_cast<double>(node.as_integer()->get());
  return node.value_exact<double>();
}

absl::StatusOr<Expression> AsExpression(const toml::node& node) {
  if (node.is_integer()) return Expression{.literal = node.as_integer()->get()};
  if (node.is_string()) return Expression::Parse(node.as_string()->get());
  return Invalid("must be an integer, or an expression in quotes");
}

bool IsListOfStrings(const toml::node& node) {
  const toml::array* array = node.as_array();
  if (array == nullptr) return false;
  return array->empty() || array->is_homogeneous(toml::node_type::string);
}

}  // namespace

absl::StatusOr<toml::table> ParseToml(const std::string& text, const std::string& file) {
  try {
    return toml::parse(text, file);
  } catch (const toml::parse_error& error) {
    return Invalid(file, ":", error.source().begin.line, ": ", std::string(error.description()));
  }
}

TomlReader::~TomlReader() {
  for (const std::string& key : Keys()) {
    const bool was_asked = std::ranges::count(asked_, key) > 0;
    if (was_asked) continue;

    // A misspelt key also leaves one missing, and the spelling is the better thing to report.
    const bool explains_missing = !missing_.empty() && !Suggestion(key, {missing_}).empty();
    if (ok() || explains_missing) {
      status_ = Complaint(key, absl::StrCat("unknown key '", key, "'.", Suggestion(key, asked_)));
    }
  }
}

absl::Status TomlReader::Complaint(const std::string& key, const std::string& message) const {
  const toml::node* node = table_.get(key);
  const toml::source_region& source = node != nullptr ? node->source() : table_.source();

  // The empty table that stands for an absent one has no place in a file.
  if (!source.path) return Invalid("problem.toml: ", message);
  return Invalid(*source.path, ":", source.begin.line, ": ", message);
}

void TomlReader::Fail(const std::string& key, const std::string& message) {
  status_.Update(Complaint(key, message));
}

const toml::node* TomlReader::Find(const std::string& key, bool optional) {
  asked_.push_back(key);

  const toml::node* node = table_.get(key);
  if (node == nullptr && !optional && ok()) {
    missing_ = key;
    Fail(key, "'" + key + "' is missing");
  }
  return node;
}

std::vector<std::string> TomlReader::Keys() const {
  std::vector<std::string> keys;
  for (const auto& [key, node] : table_) keys.emplace_back(key.str());
  return keys;
}

std::string TomlReader::String(const std::string& key, const std::optional<std::string>& fallback) {
  const toml::node* node = Find(key, /*optional=*/fallback.has_value());
  if (node != nullptr) {
    if (node->is_string()) return node->as_string()->get();
    Fail(key, "'" + key + "' must be a string in quotes");
  }
  return fallback.value_or("");
}

bool TomlReader::Bool(const std::string& key, bool fallback) {
  const toml::node* node = Find(key, /*optional=*/true);
  if (node != nullptr) {
    if (node->is_boolean()) return node->as_boolean()->get();
    Fail(key, "'" + key + "' must be true or false");
  }
  return fallback;
}

int64_t TomlReader::Integer(const std::string& key, int64_t min, int64_t max,
                            std::optional<int64_t> fallback) {
  const toml::node* node = Find(key, /*optional=*/fallback.has_value());
  if (node != nullptr) {
    const std::optional<int64_t> value = node->value_exact<int64_t>();
    if (value && *value >= min && *value <= max) return *value;
    Fail(key, absl::StrCat("'", key, "' must be an integer from ", min, " to ", max));
  }
  return fallback.value_or(min);
}

double TomlReader::Real(const std::string& key, double min, double max,
                        std::optional<double> fallback) {
  const toml::node* node = Find(key, /*optional=*/fallback.has_value());
  if (node != nullptr) {
    const std::optional<double> value = AsReal(*node);
    if (value && *value >= min && *value <= max) return *value;
    Fail(key, absl::StrCat("'", key, "' must be a number from ", min, " to ", max));
  }
  return fallback.value_or(min);
}

double TomlReader::AnyReal(const std::string& key) {
  const toml::node* node = Find(key, /*optional=*/false);
  if (node != nullptr) {
    const std::optional<double> value = AsReal(*node);
    if (value) return *value;
    Fail(key, "'" + key + "' must be a number");
  }
  return 0;
}

size_t TomlReader::Choice(const std::string& key, std::span<const char* const> words,
                          std::optional<size_t> fallback) {
  const std::string word = fallback ? String(key, words[*fallback]) : String(key);
  const auto found = std::ranges::find(words, word);
  if (found != words.end()) return found - words.begin();

  const std::string choices = absl::StrJoin(words, ", ");
  Fail(key, absl::StrCat("'", key, "' is '", word, "', but must be one of: ", choices));
  return 0;
}

std::vector<std::string> TomlReader::Strings(const std::string& key) {
  const toml::node* node = Find(key, /*optional=*/true);
  if (node == nullptr) return {};
  if (!IsListOfStrings(*node)) {
    Fail(key, "'" + key + "' must be a list of strings in quotes");
    return {};
  }

  std::vector<std::string> strings;
  for (const toml::node& element : *node->as_array()) {
    strings.push_back(element.as_string()->get());
  }
  return strings;
}

std::vector<double> TomlReader::Reals(const std::string& key) {
  const toml::node* node = Find(key, /*optional=*/true);
  if (node == nullptr) return {};

  const auto is_real = [](const toml::node& element) { return AsReal(element).has_value(); };
  if (!node->is_array() || !std::ranges::all_of(*node->as_array(), is_real)) {
    Fail(key, "'" + key + "' must be a list of numbers");
    return {};
  }

  std::vector<double> values;
  for (const toml::node& element : *node->as_array()) values.push_back(*AsReal(element));
  return values;
}

Expression TomlReader::ToFormula(const std::string& key, const toml::node& node) {
  absl::StatusOr<Expression> parsed = AsExpression(node);
  if (parsed.ok()) return *std::move(parsed);

  Fail(key, absl::StrCat("'", key, "': ", parsed.status().message()));
  return {};
}

Expression TomlReader::Formula(const std::string& key) {
  const toml::node* node = Find(key, /*optional=*/false);
  if (node == nullptr) return {};
  return ToFormula(key, *node);
}

std::vector<Expression> TomlReader::Formulas(const std::string& key) {
  std::vector<Expression> formulas;
  const toml::node* node = Find(key, /*optional=*/false);
  if (node != nullptr && node->is_array()) {
    for (const toml::node& element : *node->as_array()) formulas.push_back(ToFormula(key, element));
  }

  if (formulas.empty()) Fail(key, "'" + key + R"(' must be a list, such as ["m", "n"])");
  return formulas;
}

TomlReader TomlReader::Table(const std::string& key) {
  const toml::node* node = Find(key, /*optional=*/true);
  if (node != nullptr) {
    if (node->is_table()) return {*node->as_table(), status_};
    Fail(key, "'" + key + "' must be a table");
  }

  static const auto* const empty = new toml::table;
  return {*empty, status_};
}

std::vector<const toml::table*> TomlReader::Tables(const std::string& key, size_t max) {
  std::vector<const toml::table*> tables;
  const toml::node* node = Find(key, /*optional=*/false);
  if (node != nullptr && node->is_array_of_tables() && node->as_array()->size() <= max) {
    for (const toml::node& element : *node->as_array()) tables.push_back(element.as_table());
  }

  if (tables.empty()) {
    Fail(key, absl::StrCat("'", key, "' must be a list of 1 to ", max, " tables"));
  }
  return tables;
}

}  // namespace kernseal
