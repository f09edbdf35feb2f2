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

// The end of the range of a real number that has no end of its own.
inline constexpr double kHugeReal = 1e30;

// `file` is only the name that this error, and those of a TomlReader, give with their line.
absl::StatusOr<toml::table> ParseToml(const std::string& text, const std::string& file);

// Reads one table, so that its caller need not check each key.
//
// A read that fails makes a complaint, and returns its fallback or some other value of its type.
// The first complaint of all the readers that share `status` is kept there, with its file and
// line. So the order of the reads decides what a user sees.
//
// A key that was never asked for is a complaint when the reader is destroyed. So `status` is final
// only after that.
//
// The table and `status` must outlive the reader. Not thread-safe.
class TomlReader {
 public:
  TomlReader(const toml::table& table, absl::Status& status) : table_(table), status_(status) {}
  TomlReader(const TomlReader&) = delete;
  ~TomlReader();

  // These count as asking for the key.
  bool Has(const std::string& key) { return Find(key, /*optional=*/true) != nullptr; }
  bool HasTable(const std::string& key) { return Has(key) && table_.get(key)->is_table(); }

  // A key without a fallback is required. A range includes its ends, and does not bind a fallback.
  std::string String(const std::string& key, const std::optional<std::string>& fallback = {});
  bool Bool(const std::string& key, bool fallback);
  int64_t Integer(const std::string& key, int64_t min, int64_t max,
                  std::optional<int64_t> fallback = {});
  double Real(const std::string& key, double min, double max, std::optional<double> fallback = {});

  // Any number, NaN and infinities included.
  double AnyReal(const std::string& key);

  // The index of the value among `words`. The fallback is an index too.
  size_t Choice(const std::string& key, std::span<const char* const> words,
                std::optional<size_t> fallback = {});

  // An absent list reads as empty.
  std::vector<std::string> Strings(const std::string& key);
  // Likewise, of any numbers.
  std::vector<double> Reals(const std::string& key);

  // An integer, or an expression in quotes.
  Expression Formula(const std::string& key);
  // A list of one or more of those.
  std::vector<Expression> Formulas(const std::string& key);

  // A reader that shares this one's status. An absent table reads as empty.
  TomlReader Table(const std::string& key);

  // Calls `read(TomlReader&)` for each of 1 to `max` tables.
  template <typename Read>
  void Each(const std::string& key, size_t max, Read read) {
    for (const toml::table* table : Tables(key, max)) {
      TomlReader reader(*table, status_);
      read(reader);
    }
  }

  // All of the table's keys, sorted. This asks for none of them.
  std::vector<std::string> Keys() const;

  // Complains at the key's line, or at the table's if it has no such key.
  void Fail(const std::string& key, const std::string& message);

  // Whether no reader has complained so far.
  bool ok() const { return status_.ok(); }

 private:
  // Notes that the key was asked for. Null if it is absent, which is a complaint unless `optional`.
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
