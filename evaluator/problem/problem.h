// A problem, as its pack defines it. docs/problems.md gives the format and the meaning of each
// field.
//
// The structs here are plain values, which own all that they hold and may be copied.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "evaluator/problem/data_type.h"
#include "evaluator/problem/expression.h"

namespace kernseal {

// The newest format of problem.toml.
inline constexpr int64_t kPackFormat = 2;

// The length of the rows into which a one-dimensional tensor is cut.
inline constexpr int64_t kFlatRow = 1024;

// A pack's normalised text files, by their paths within it.
using Pack = std::map<std::string, std::string>;

// The value of each dimension in one case.
using Dimensions = std::map<std::string, int64_t>;

// Digests hold these numbers, so their order is fixed.
enum class Role : uint8_t { kInput, kOutput, kInOut };
enum class Precision : uint8_t { kFp64, kFp32, kTf32, kFp16, kBf16, kFp8 };
enum class RuleKind : uint8_t { kCalibrated, kExact, kAllClose, kRowPercentile, kChecker };

// The words for each enumeration in problem.toml, in its order.
inline constexpr const char* kRoleNames[] = {"input", "output", "inout"};
inline constexpr const char* kPrecisionNames[] = {"fp64", "fp32", "tf32", "fp16", "bf16", "fp8"};
inline constexpr const char* kRuleNames[] = {"calibrated", "exact", "allclose", "row_percentile",
                                             "checker"};

// A size that varies from case to case, and the range that submitters are promised.
struct Dimension {
  std::string name;
  int64_t min = 1;
  int64_t max = 1;
  int64_t multiple_of = 1;
  // The largest value in a drawn case.
  int64_t draw_max = 1;
};

// All that a kernel may assume of one input's values. An integer input has only its range.
struct Domain {
  // The typical size of its elements is at least `least`, and no finite one is larger than `most`.
  double least = 0;
  double most = 0;
  // No part of it is more than this many times its typical size.
  double spread = 0;
  // No element is negative.
  bool positive = false;
  // The infinities and the NaN that it may hold.
  std::vector<double> special;
  // What the pack's generator makes of it, in words.
  std::string structure;
};

// An input or an output, whatever the case. An Extent has its size in one.
struct Tensor {
  std::string name;
  Role role = Role::kInput;
  DataType type = DataType::kF32;
  // Row-major, over the problem's dimensions.
  std::vector<Expression> shape;
  // Its first side is a batch, of which the reference can compute any part alone.
  bool batch = false;

  // The rest is for inputs only.

  // It is in L2 when a turn starts.
  bool hot = false;
  // A submission's `prepare` may repack it without being timed.
  bool weight = false;
  // Admission does not ask that the outputs depend on it.
  bool inert = false;
  // Multiplies the values that are drawn for a floating-point input.
  double scale = 1;
  // The two ends of the half-open range of an integer input, and otherwise empty.
  std::vector<Expression> range;
  // Stress launches change only an input that has one.
  std::optional<Domain> domain;
  // Only in a comparison without a pack: its bytes on every turn, in place of drawn ones.
  std::shared_ptr<const std::string> given;

  // An inout tensor is both.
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
  // Only in a comparison without a pack. If set, `shape` is that of flat storage, and the kernels
  // take it for a tensor with these sides and strides.
  std::vector<int64_t> view_sizes;
  std::vector<int64_t> view_strides;

  int64_t rows() const { return (elements + columns - 1) / columns; }
};

// One set of values for the dimensions and scalars. ResolveCase works out its extents and counts.
struct Case {
  std::string name;
  bool scored = false;
  // It stands in for cases that are too large to emulate, and never runs on a GPU.
  bool emulation_only = false;
  // It was drawn where admission measured nothing, so all its turns are stress launches.
  bool uncalibrated = false;
  Dimensions dimensions;
  std::map<std::string, double> scalars;

  // One for each of the problem's tensors.
  std::vector<Extent> extents;
  // The least that a kernel must move and compute.
  double bytes = 0;
  double flops = 0;
  // The case's own figures, in place of the problem's expressions.
  std::optional<double> own_flops;
  std::optional<double> own_bytes;
  // How many pieces the outputs are checked in. ResolveCase changes it to a number that works.
  int64_t pieces = 1;
  // How many errors the checker writes.
  int64_t items = 0;
};

// One way to draw the inputs.
struct Profile {
  std::string name;
  // One for each of the problem's tensors. All but the floating-point inputs have the default.
  std::vector<Distribution> distributions;
};

// What makes an output right. A field that its kind does not use keeps its default.
struct Rule {
  RuleKind kind = RuleKind::kCalibrated;

  // For kCalibrated: how many times the worst honest error is allowed.
  double multiple = 4;

  // For kAllClose.
  double atol = 0;
  double rtol = 0;

  // For kRowPercentile and kChecker: the error that a row or an item may have.
  double limit = 1;

  // For kAllClose, kRowPercentile and kChecker: this share must be within what is allowed, and all
  // must be within `cap` times that.
  double fraction = 1;
  double cap = 1;

  // For kChecker: how many errors it writes, and what one of them means.
  Expression items;
  std::string describe;

  // The "training" preset, which also limits each output's mean signed error.
  bool bounds_bias = false;
  // The same inputs must give the same bits.
  bool repeatable = false;
  // Admission does not ask that the next lower precision fail.
  bool allow_lower_precision = false;
  // Several answers can be right, so reference.py sees the one that was given.
  bool choices = false;
};

// Another way to compute the outputs, which variants.py has under this name. Only admission runs
// it.
struct Variant {
  std::string name;
  // An honest one must always pass. A wrong one must fail somewhere.
  bool honest = false;
  // As in Rule, but for this variant's errors.
  double multiple = 0;
};

// A baseline that is cuBLAS's product c = a * b, with each as an index of the problem's tensors.
struct GemmBaseline {
  size_t a = 0;
  size_t b = 0;
  size_t c = 0;
  bool transpose_b = false;
};

// How an answer's ModelNew is made and called.
struct ModuleCall {
  // Python arguments, over the problem's names.
  std::string init;
  std::string forward;
  // The module's weights in order of creation, such as "conv_weight = conv.weight".
  std::vector<std::string> state;
  // PyTorch's default floating-point type while the module is made: "f32", "f16" or "bf16".
  std::string default_type = "f32";
};

// How an answer's function is called, where the problem was a function.
struct FunctionCall {
  // What its source's users would name it, such as "custom_kernel".
  std::string name;
  // Python arguments, over the problem's names.
  std::string arguments;
};

// What a submission may leave to PyTorch. problem.proto has the meanings.
struct Libraries {
  bool all = false;
  std::vector<std::string> operators;
  double min_own_share = 0;
};

// Limits under the calibrated rule, relative to the reference's scale. A row or bias limit of 0 is
// not enforced.
struct Tolerance {
  double element = 0;
  double row = 0;
  double bias = 0;
};

// What `problem admit` found. It may have failed, or be out of date: see CheckAdmitted.
struct Admission {
  // The Problem::definition that it was for.
  std::string definition;
  std::string device;
  bool emulated = false;
  // Empty if the pack is admitted.
  std::vector<std::string> objections;
  // By ToleranceKey.
  std::map<std::string, Tolerance> tolerances;
};

// A whole problem, with the text of its pack. Any number of threads may read one. Changing a field
// does not update the digests, or the cases' extents.
struct Problem {
  std::string name;
  std::string title;
  // Of problem.toml.
  int64_t format = 1;

  // One of kNeeds, or empty. It changes no score, so no digest covers it.
  std::string needs;

  // The arithmetic that is honest.
  Precision precision = Precision::kFp32;
  // The ceiling that `flops` is held against.
  Precision unit = Precision::kFp32;
  Expression bytes;
  Expression flops;
  // A cleverer method could need fewer bytes and FLOPs, so they give no physical floor.
  bool nominal_counts = false;

  // What every case must satisfy, beside the ranges of the dimensions.
  std::optional<Expression> requirement;
  std::vector<Dimension> dimensions;
  std::vector<Tensor> tensors;
  std::map<std::string, double> scalars;
  // The order in which `solution` takes them. Empty for that of their names.
  std::vector<std::string> scalar_order;

  std::vector<Case> cases;
  // From hidden.toml. No submitter may learn their shapes.
  std::vector<Case> hidden_cases;
  // The hidden cases take at least this long, and their shapes do not change how long.
  absl::Duration hidden_time;
  // How many more cases each evaluation draws at random.
  int64_t drawn_cases = 3;

  std::vector<Profile> profiles;
  // For each case. 0 for a problem that has no [domain].
  int64_t stress_launches = 0;
  // How many times slower stress launches may be than scored turns, or 0 for any.
  double max_stress_slowdown = 0;

  Rule rule;
  std::vector<Variant> variants;
  // How many rows the reference computes on most scored turns, or 0 if it always computes all.
  int64_t sampled_rows = 0;

  // Each timed turn follows a load that holds the GPU at its power limit.
  bool sustained = false;
  absl::Duration turn_limit = absl::Seconds(1);
  // For one case.
  int64_t max_pairs = 100;

  // Set if the baseline is cuBLAS, in place of a file of the pack.
  std::optional<GemmBaseline> gemm;
  // baseline.py runs under torch.compile.
  bool compiles_baseline = false;
  std::optional<ModuleCall> module;
  std::optional<FunctionCall> function;
  Libraries libraries;
  // It has no pack: the old side of a comparison is the reference.
  bool judged_by_old = false;

  Pack pack;
  std::optional<Admission> admission;
  // A digest of what an admission depends on.
  std::string definition;
  // Covers the definition, the tolerances and the hidden cases: all that can change a score.
  std::string digest;
};

// INVALID_ARGUMENT names the file, the line and the cause. A pack that is not admitted does parse.
absl::StatusOr<Problem> ParseProblem(const std::string& name, Pack pack);

// Only what a problem.toml says, for a problem that has no other files. It has no digests yet.
absl::StatusOr<Problem> ParseDefinition(const std::string& name, const std::string& text);

// The file of one of the pack's parts, such as "reference": in CUDA, in Python, or empty if there
// is neither.
std::string FileOf(const Problem& problem, const std::string& part);

// Whether the generator, the reference or the checker is in Python.
bool HasPyTorchOracle(const Problem& problem);

// Whether any of those is, or the baseline.
bool NeedsPyTorch(const Problem& problem);

inline bool HasDomain(const Problem& problem) { return problem.stress_launches > 0; }

// Indices of the tensors that the rule judges.
std::vector<size_t> Outputs(const Problem& problem);

}  // namespace kernseal
