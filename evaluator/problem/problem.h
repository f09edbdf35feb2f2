// A problem, as its pack defines it. docs/problems.md gives the format and the meaning of each
// field.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "evaluator/problem/data_type.h"
#include "evaluator/problem/expression.h"

namespace kernseal {

// The length of the rows into which a one-dimensional tensor is cut.
inline constexpr int64_t kFlatRow = 1024;

// A pack's normalised text files, by their paths within it.
using Pack = std::map<std::string, std::string>;
using Dimensions = std::map<std::string, int64_t>;

enum class Role : uint8_t { kInput, kOutput, kInOut };
enum class Precision : uint8_t { kFp64, kFp32, kTf32, kFp16, kBf16, kFp8 };
enum class RuleKind : uint8_t { kCalibrated, kExact, kAllClose, kRowPercentile, kChecker };

// The words for each enumeration in problem.toml, in its order.
inline constexpr const char* kRoleNames[] = {"input", "output", "inout"};
inline constexpr const char* kPrecisionNames[] = {"fp64", "fp32", "tf32", "fp16", "bf16", "fp8"};
inline constexpr const char* kRuleNames[] = {"calibrated", "exact", "allclose", "row_percentile",
                                             "checker"};

struct Dimension {
  std::string name;
  int64_t min = 1;
  int64_t max = 1;
  int64_t multiple_of = 1;
  int64_t draw_max = 1;
};

struct Tensor {
  std::string name;
  Role role = Role::kInput;
  DataType type = DataType::kF32;
  std::vector<Expression> shape;
  bool hot = false;
  bool weight = false;
  bool inert = false;
  double scale = 1;
  std::vector<Expression> range;

  bool is_input() const { return role != Role::kOutput; }
  bool is_output() const { return role != Role::kInput; }
};

// A tensor in one case.
struct Extent {
  std::vector<int64_t> shape;
  int64_t elements = 1;
  int64_t bytes = 0;
  // The length of a row. The last row of a one-dimensional tensor may be shorter.
  int64_t columns = 1;
  // The half-open range of an integer input.
  int64_t low = 0;
  int64_t high = 0;

  int64_t rows() const { return (elements + columns - 1) / columns; }
};

struct Case {
  std::string name;
  bool scored = false;
  Dimensions dimensions;
  std::map<std::string, double> scalars;
  // One for each of the problem's tensors.
  std::vector<Extent> extents;
  double bytes = 0;
  double flops = 0;
  // In place of the problem's expression.
  std::optional<double> own_flops;
  // How many errors the checker writes.
  int64_t items = 0;
};

struct Profile {
  std::string name;
  // One for each of the problem's tensors.
  std::vector<Distribution> distributions;
};

struct Rule {
  RuleKind kind = RuleKind::kCalibrated;
  double multiple = 4;
  double atol = 0;
  double rtol = 0;
  double limit = 1;
  double fraction = 1;
  double cap = 1;
  Expression items;
  std::string describe;
  bool bounds_bias = false;
  bool repeatable = false;
  bool allow_lower_precision = false;
};

// Indices of the tensors of a cuBLAS baseline.
struct GemmBaseline {
  size_t a = 0;
  size_t b = 0;
  size_t c = 0;
  bool transpose_b = false;
};

// How a Triton submission's ModelNew is made and called.
struct ModuleCall {
  std::string init;
  std::string forward;
  std::vector<std::string> state;
};

// Limits under the calibrated rule, relative to the reference's scale. A row or bias limit of 0 is
// not enforced.
struct Tolerance {
  double element = 0;
  double row = 0;
  double bias = 0;
};

// What `problem admit` found.
struct Admission {
  // The definition that it was for.
  std::string definition;
  std::string device;
  bool emulated = false;
  // Empty if the pack is admitted.
  std::vector<std::string> objections;
  // By ToleranceKey.
  std::map<std::string, Tolerance> tolerances;
};

struct Problem {
  std::string name;
  std::string title;
  Precision precision = Precision::kFp32;
  Precision unit = Precision::kFp32;
  Expression bytes;
  Expression flops;
  bool nominal_counts = false;
  std::optional<Expression> requirement;
  std::vector<Dimension> dimensions;
  std::vector<Tensor> tensors;
  std::map<std::string, double> scalars;
  std::vector<Case> cases;
  std::vector<Case> hidden_cases;
  // The hidden cases take at least this long, and their shapes do not change how long.
  absl::Duration hidden_time;
  int64_t drawn_cases = 3;
  std::vector<Profile> profiles;
  Rule rule;
  int64_t sampled_rows = 0;
  bool sustained = false;
  absl::Duration turn_limit = absl::Seconds(1);
  int64_t max_pairs = 100;
  std::optional<GemmBaseline> gemm;
  bool compiles_baseline = false;
  std::optional<ModuleCall> module;
  // It has no pack: the old side of a comparison is the reference.
  bool judged_by_old = false;

  Pack pack;
  std::optional<Admission> admission;
  // Covers what an admission depends on.
  std::string definition;
  // Covers the definition, the tolerances and the hidden cases: all that can change a score.
  std::string digest;
};

// INVALID_ARGUMENT names the file, the line and the cause. A pack that is not admitted does parse.
absl::StatusOr<Problem> ParseProblem(const std::string& name, Pack pack);

// Only what a problem.toml says, for a problem that has no other files.
absl::StatusOr<Problem> ParseDefinition(const std::string& name, const std::string& text);

// The file of one of the pack's parts, such as "reference": in CUDA, in Python, or empty if there
// is neither.
std::string FileOf(const Problem& problem, const std::string& part);
// Whether the generator, the reference or the checker is in Python.
bool HasPyTorchOracle(const Problem& problem);
bool NeedsPyTorch(const Problem& problem);

// Indices of the tensors that the rule judges.
std::vector<size_t> Outputs(const Problem& problem);

}  // namespace kernseal
