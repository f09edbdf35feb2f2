// Typed, strict reading of a TOML file.
#pragma once

#include <toml++/toml.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "evaluator/problem/expression.h"

namespace kernseal {

absl::StatusOr<toml::table> ParseToml(const std::string& text, const std::string& file);

// Reads one table. The first complaint of any reader that shares `status` is kept there, with its
// file and line, and later reads return their fallback. A key that was never asked for is a
// complaint when the reader is destroyed.
class TomlReader {
 public:
  TomlReader(const toml::table& table, absl::Status& status) : table_(table), status_(status) {}
  TomlReader(const TomlReader&) = delete;
  ~TomlReader();

  bool Has(const std::string& key) { return Find(key, true) != nullptr; }
  bool HasTable(const std::string& key) { return Has(key) && table_.get(key)->is_table(); }
  // A key without a fallback is required.
  std::string String(const std::string& key, const std::optional<std::string>& fallback = {});
  // An absent list reads as empty.
  std::vector<std::string> Strings(const std::string& key);
  bool Bool(const std::string& key, bool fallback);
  int64_t Integer(const std::string& key, int64_t min, int64_t max,
                  std::optional<int64_t> fallback = {});
  double Real(const std::string& key, double min, double max, std::optional<double> fallback = {});
  // Any number, NaN and infinities included.
  double AnyReal(const std::string& key);
  // The index of the value among `words`.
  size_t Choice(const std::string& key, std::span<const char* const> words,
                std::optional<size_t> fallback = {});
  Expression Formula(const std::string& key);
  std::vector<Expression> Formulas(const std::string& key);
  // An absent table reads as empty.
  TomlReader Table(const std::string& key);
  // Calls `read(TomlReader&)` for each of 1 to `max` tables.
  template <typename Read>
  void Each(const std::string& key, size_t max, Read read) {
    for (const toml::table* table : Tables(key, max)) {
      TomlReader reader(*table, status_);
      read(reader);
    }
  }
  std::vector<std::string> Keys() const;

  // Complains at the key's line, or at the table's if it has no such key.
  void Fail(const std::string& key, const std::string& message);
  bool ok() const { return status_.ok(); }

 private:
  const toml::node* Find(const std::string& key, bool optional);
  std::vector<const toml::table*> Tables(const std::string& key, size_t max);
  Expression ToFormula(const std::string& key, const toml::node& node);
  absl::Status Complaint(const std::string& key, const std::string& message) const;

  const toml::table& table_;
  absl::Status& status_;
  std::vector<std::string> asked_;
  // A missing key, if that was the first complaint.
  std::string missing_;
};

}  // namespace kernseal
