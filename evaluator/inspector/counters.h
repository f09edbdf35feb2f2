// Reads the two tables that Nsight Compute prints of a report.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "evaluator/inspector/source_lines.h"

namespace kernseal {

// Numbers by their names. One that the GPU or the kernel lacks is 0.
class Counters {
 public:
  double operator[](const std::string& name) const {
    const auto found = values_.find(name);
    return found != values_.end() ? found->second : 0;
  }

  void Add(const std::string& name, double value) { values_[name] += value; }
  const std::map<std::string, double>& all() const { return values_; }

 private:
  std::map<std::string, double> values_;
};

struct LineCounters {
  v1::SourceLine place;
  // By the headings of the source page, such as "# Samples".
  Counters counters;
};

struct KernelCounters {
  std::string symbol;
  // By the names of the metrics, in base units.
  Counters totals;
  // Only the submission's own.
  std::vector<LineCounters> lines;
};

// The two texts are the raw page and the source page, as CSV with mangled names. Gives the kernels
// in the order of their launches, and passes over whatever it cannot read.
std::vector<KernelCounters> ReadCounters(const std::string& raw_page,
                                         const std::string& source_page,
                                         const SourceLines& sources);

}  // namespace kernseal
