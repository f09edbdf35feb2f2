#include "evaluator/problem/toml_reader.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "base/text.h"

namespace kernseal {
namespace {

std::optional<double> AsReal(const toml::node& node) {
  if (node.is_integer()) return static_cast<double>(node.as_integer()->get());
  return node.value_exact<double>();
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
    if (std::ranges::count(asked_, key) > 0) continue;
    const std::string message = absl::StrCat("unknown key '", key, "'.", Suggestion(key, asked_));
    // A misspelt key also leaves one missing, and the spelling is the better thing to report.
    if (ok() || (!missing_.empty() && !Suggestion(key, {missing_}).empty()))
      status_ = Complaint(key, message);
  }
}

absl::Status TomlReader::Complaint(const std::string& key, const std::string& message) const {
  const toml::node* node = table_.get(key);
  const toml::source_region& source = node != nullptr ? node->source() : table_.source();
  return source.path ? Invalid(*source.path, ":", source.begin.line, ": ", message)
                     : Invalid("problem.toml: ", message);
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
  const toml::node* node = Find(key, fallback.has_value());
  if (node != nullptr && node->is_string()) return node->as_string()->get();
  if (node != nullptr) Fail(key, "'" + key + "' must be a string in quotes");
  return fallback.value_or("");
}

std::vector<std::string> TomlReader::Strings(const std::string& key) {
  std::vector<std::string> strings;
  const toml::node* node = Find(key, true);
  if (node == nullptr) return strings;
  const toml::array* array = node->as_array();
  if (array == nullptr || (!array->empty() && !array->is_homogeneous(toml::node_type::string))) {
    Fail(key, "'" + key + "' must be a list of strings in quotes");
    return strings;
  }
  for (const toml::node& element : *array) strings.push_back(element.as_string()->get());
  return strings;
}

bool TomlReader::Bool(const std::string& key, bool fallback) {
  const toml::node* node = Find(key, true);
  if (node != nullptr && node->is_boolean()) return node->as_boolean()->get();
  if (node != nullptr) Fail(key, "'" + key + "' must be true or false");
  return fallback;
}

int64_t TomlReader::Integer(const std::string& key, int64_t min, int64_t max,
                            std::optional<int64_t> fallback) {
  if (const toml::node* node = Find(key, fallback.has_value())) {
    if (const auto value = node->value_exact<int64_t>(); value && *value >= min && *value <= max)
      return *value;
    Fail(key, absl::StrCat("'", key, "' must be an integer from ", min, " to ", max));
  }
  return fallback.value_or(min);
}

double TomlReader::Real(const std::string& key, double min, double max,
                        std::optional<double> fallback) {
  if (const toml::node* node = Find(key, fallback.has_value())) {
    if (const auto value = AsReal(*node); value && *value >= min && *value <= max) return *value;
    Fail(key, absl::StrCat("'", key, "' must be a number from ", min, " to ", max));
  }
  return fallback.value_or(min);
}

double TomlReader::AnyReal(const std::string& key) {
  const toml::node* node = Find(key, false);
  const std::optional<double> value = node != nullptr ? AsReal(*node) : std::nullopt;
  if (!value) Fail(key, "'" + key + "' must be a number");
  return value.value_or(0);
}

size_t TomlReader::Choice(const std::string& key, std::span<const char* const> words,
                          std::optional<size_t> fallback) {
  const std::string word = fallback ? String(key, words[*fallback]) : String(key);
  const auto found = std::ranges::find(words, word);
  if (found != words.end()) return found - words.begin();
  Fail(key, absl::StrCat("'", key, "' is '", word,
                         "', but must be one of: ", absl::StrJoin(words, ", ")));
  return 0;
}

Expression TomlReader::ToFormula(const std::string& key, const toml::node& node) {
  if (node.is_integer()) return {.literal = node.as_integer()->get()};
  absl::StatusOr<Expression> parsed = Invalid("must be an integer, or an expression in quotes");
  if (node.is_string()) parsed = Expression::Parse(node.as_string()->get());
  if (parsed.ok()) return *std::move(parsed);
  Fail(key, absl::StrCat("'", key, "': ", parsed.status().message()));
  return {};
}

Expression TomlReader::Formula(const std::string& key) {
  const toml::node* node = Find(key, false);
  return node != nullptr ? ToFormula(key, *node) : Expression{};
}

std::vector<Expression> TomlReader::Formulas(const std::string& key) {
  std::vector<Expression> formulas;
  if (const toml::node* node = Find(key, false); node != nullptr && node->is_array()) {
    for (const toml::node& element : *node->as_array()) formulas.push_back(ToFormula(key, element));
  }
  if (formulas.empty()) Fail(key, "'" + key + R"(' must be a list, such as ["m", "n"])");
  return formulas;
}

TomlReader TomlReader::Table(const std::string& key) {
  static const auto* const empty = new toml::table;
  const toml::node* node = Find(key, true);
  if (node != nullptr && !node->is_table()) Fail(key, "'" + key + "' must be a table");
  return {node != nullptr && node->is_table() ? *node->as_table() : *empty, status_};
}

std::vector<const toml::table*> TomlReader::Tables(const std::string& key, size_t max) {
  std::vector<const toml::table*> tables;
  const toml::node* node = Find(key, false);
  if (node != nullptr && node->is_array_of_tables() && node->as_array()->size() <= max) {
    for (const toml::node& element : *node->as_array()) tables.push_back(element.as_table());
  }
  if (tables.empty())
    Fail(key, absl::StrCat("'", key, "' must be a list of 1 to ", max, " tables"));
  return tables;
}

}  // namespace kernseal
