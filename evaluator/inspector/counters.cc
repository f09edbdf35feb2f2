#include "evaluator/inspector/counters.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace kernseal {
namespace {

using Row = std::vector<std::string>;

// Each row of the source page begins with the line's number, its text, an address and a mnemonic.
constexpr size_t kColumnsBeforeCounters = 4;

// Every field is quoted, and a quote in a line of source is not escaped. So this is not quite CSV,
// and such a line can give a row more fields than its heading has.
std::vector<Row> ReadRows(const std::string& page) {
  std::vector<Row> rows;
  for (absl::string_view line : absl::StrSplit(page, '\n')) {
    if (absl::ConsumePrefix(&line, "\"") && absl::ConsumeSuffix(&line, "\"")) {
      rows.push_back(absl::StrSplit(line, "\",\""));
    }
  }
  return rows;
}

// Of the last `count` columns, those that hold a number.
Counters ReadNumbers(const Row& heading, const Row& row, size_t count) {
  Counters counters;
  for (size_t i = 1; i <= count; ++i) {
    double value = 0;
    if (absl::SimpleAtod(row[row.size() - i], &value) && std::isfinite(value)) {
      counters.Add(heading[heading.size() - i], value);
    }
  }
  return counters;
}

// The page has a heading, a row of units, and one row for each launch.
std::vector<KernelCounters> ReadTotals(const std::string& raw_page) {
  const std::vector<Row> rows = ReadRows(raw_page);
  if (rows.empty()) return {};

  const Row& heading = rows[0];
  const size_t name_column = std::ranges::find(heading, "Kernel Name") - heading.begin();
  if (name_column == heading.size()) return {};

  std::vector<KernelCounters> kernels;
  for (size_t i = 2; i < rows.size(); ++i) {
    if (rows[i].size() != heading.size()) continue;
    kernels.push_back({rows[i][name_column], ReadNumbers(heading, rows[i], heading.size())});
  }
  return kernels;
}

// The page has one table for each file of each kernel. Rows without a line's number are SASS.
void AddLines(const std::string& source_page, const SourceLines& sources,
              std::vector<KernelCounters>& kernels) {
  std::string path;
  auto kernel = kernels.end();
  Row heading;

  for (const Row& row : ReadRows(source_page)) {
    if (row.size() == 2 && row[0] == "File Path") path = row[1];
    if (row.size() == 2 && row[0] == "Function Name") {
      kernel = std::ranges::find(kernels, row[1], &KernelCounters::symbol);
    }
    if (row[0] == "Line No") heading = row;

    int line = 0;
    const bool has_counters =
        heading.size() > kColumnsBeforeCounters && row.size() >= heading.size();
    if (kernel == kernels.end() || !has_counters || !absl::SimpleAtoi(row[0], &line)) continue;

    const std::optional<v1::SourceLine> place = sources.Find(path, line);
    if (!place) continue;
    const size_t count = heading.size() - kColumnsBeforeCounters;
    kernel->lines.push_back({*place, ReadNumbers(heading, row, count)});
  }
}

}  // namespace

std::vector<KernelCounters> ReadCounters(const std::string& raw_page,
                                         const std::string& source_page,
                                         const SourceLines& sources) {
  std::vector<KernelCounters> kernels = ReadTotals(raw_page);
  AddLines(source_page, sources, kernels);
  return kernels;
}

}  // namespace kernseal
