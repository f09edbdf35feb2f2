#include "evaluator/oracle/output_comparer.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <numeric>
#include <optional>

#include "base/limits.h"
#include "evaluator/oracle/kernel_arguments.h"

namespace kernseal {
namespace {

// For the kernels that only pass over a tensor once.
constexpr uint32_t kElementsForEachThread = 16;
// A warp shares each segment of a row that is at least this long. One thread takes a shorter row.
constexpr uint64_t kColumnsForAWarp = 128;
constexpr uint32_t kWarpLanes = 32;

// All that the kernels find in one piece. It lies together, so that one read brings it back.
struct Results {
  Report projection;
  uint64_t fingerprint;
  // How many elements of the old side's outputs are still poison.
  uint64_t unwritten;
  // One for each comparison. Only those in use are cleared and read.
  Report reports[limits::kTensors];
};

size_t ResultBytes(size_t comparisons) {
  return offsetof(Results, reports) + comparisons * sizeof(Report);
}

static_assert(sizeof(Results) <= limits::kReadBackBytes);

// The two halves of a worst error. See Report.
double ErrorOf(unsigned long long packed) {
  return std::bit_cast<float>(static_cast<uint32_t>(packed >> 32));
}

int64_t IndexOf(unsigned long long packed) { return ~static_cast<uint32_t>(packed); }

Measure MeasureFor(const Rule& rule, const Tensor& tensor) {
  if (rule.kind == RuleKind::kExact || !IsFloat(tensor.type)) return Measure::kExact;
  if (rule.kind == RuleKind::kAllClose) return Measure::kAllClose;
  if (rule.kind == RuleKind::kRowPercentile) return Measure::kRowL2;
  return Measure::kBeyondRounding;
}

// How many things the comparison counts its misses among: rows or elements.
uint32_t Counted(const CompareArguments& comparison) {
  const TensorView& tensor = comparison.actual;
  if (comparison.measure != Measure::kRowL2) return tensor.elements;
  return (tensor.elements - 1) / tensor.columns + 1;
}

// The elements between those of strided outputs, which stay poison. Only floats are told from it.
uint64_t GapsInOutputs(const Problem& problem, const Case& shape) {
  double gaps = 0;
  for (const size_t output : Outputs(problem)) {
    const Tensor& tensor = problem.tensors[output];
    const Extent& extent = shape.extents[output];
    if (extent.view_sizes.empty() || tensor.is_input() || !IsFloat(tensor.type)) continue;

    const std::vector<int64_t>& sizes = extent.view_sizes;
    const double viewed = std::accumulate(sizes.begin(), sizes.end(), 1.0, std::multiplies());
    gaps += std::max(static_cast<double>(extent.elements) - viewed, 0.0);
  }
  return static_cast<uint64_t>(gaps);
}

// Pieces come in order.
void AddMissedElements(const Report& report, int64_t first, int64_t columns,
                       std::optional<MissedElements>& missed) {
  const int64_t first_column = IndexOf(report.first_miss_column);
  if (!missed)
    missed = {.first = first + IndexOf(report.first_miss),
              .first_column = first_column,
              .columns = columns};

  missed->last = first + static_cast<int64_t>(report.last_miss);
  missed->first_column = std::min(missed->first_column, first_column);
  missed->last_column =
      std::max(missed->last_column, static_cast<int64_t>(report.last_miss_column));
}

// Adds what one comparison found. Its piece begins at the output's element `first`.
void AddToErrors(const CompareArguments& comparison, int64_t first, const Report& report,
                 Errors& errors) {
  const bool is_first_piece = first == 0;

  if (is_first_piece || ErrorOf(report.worst_element) > errors.element) {
    errors.element = ErrorOf(report.worst_element);
    errors.element_index = first + report.element_index;
    errors.value = report.value;
    errors.expected = report.expected;
    errors.scale = report.scale;
  }

  if (is_first_piece || ErrorOf(report.worst_row) > errors.row) {
    errors.row = ErrorOf(report.worst_row);
    errors.row_index = first / comparison.actual.columns + IndexOf(report.worst_row);
  }

  errors.misses += static_cast<int64_t>(report.misses);
  errors.counted += Counted(comparison);
  if (report.first_miss != 0)
    AddMissedElements(report, first, comparison.actual.columns, errors.missed);
}

}  // namespace

absl::Status OutputComparer::AllocateWorkspace() {
  // A checker's items are compared in rows of one segment.
  int64_t rows = shape_.items / kSegment + 1;
  for (const size_t output : outputs_) {
    const int64_t elements = PieceToCheck(problem_, shape_, output, 0).elements;
    rows = std::max(rows, elements / shape_.extents[output].columns + 1);
  }

  ASSIGN_OR_RETURN(sums_, routines_.Allocate(2 * sizeof(double) * rows, /*fill=*/0));
  ASSIGN_OR_RETURN(results_, routines_.Allocate(sizeof(Results), /*fill=*/0));

  if (problem_.judged_by_old) {
    for (const size_t output : outputs_) RETURN_IF_ERROR(AllocateForOldOutput(output));
  }

  // The kernel that picks the rows also draws signs, whether or not there is a projection to use
  // them.
  signs_ = routines_.Find("signs");
  if (signs_ == 0 && problem_.sampled_rows > 0) {
    const int64_t columns = shape_.extents[outputs_[0]].columns;
    ASSIGN_OR_RETURN(signs_, routines_.Allocate(sizeof(float) * columns, /*fill=*/0));
  }
  return absl::OkStatus();
}

// There is no reference whose scope would have brought these tensors.
absl::Status OutputComparer::AllocateForOldOutput(size_t output) {
  const std::string& name = problem_.tensors[output].name;
  const int64_t elements = shape_.extents[output].elements;

  RETURN_IF_ERROR(routines_.Add(name + "_expected", sizeof(double) * elements));
  RETURN_IF_ERROR(routines_.Add(name + "_scale", sizeof(float) * elements));
  ASSIGN_OR_RETURN(magnitudes_[output], routines_.Allocate(sizeof(Magnitude), /*fill=*/0));
  return absl::OkStatus();
}

absl::Status OutputComparer::Check(const Turn& turn, TurnResult& result) {
  const bool sampled = !turn.full_check && routines_.Has(PackKernel::kSampledReference);
  const size_t comparisons = problem_.rule.kind == RuleKind::kChecker ? 1 : outputs_.size();
  result.check.errors.assign(comparisons, {});
  drifts_.assign(comparisons, {});

  for (int64_t piece = 0; piece < shape_.pieces && !result.fault; ++piece) {
    RETURN_IF_ERROR(CheckPiece(turn, sampled, piece, result));
  }

  result.check.python_time = routines_.TakePythonTime();
  return absl::OkStatus();
}

absl::Status OutputComparer::CheckPiece(const Turn& turn, bool sampled, int64_t piece,
                                        TurnResult& result) {
  RETURN_IF_ERROR(backend_.Fill(results_, 0, ResultBytes(result.check.errors.size())));
  RETURN_IF_ERROR(ComputeReference(turn, sampled, piece));

  if (problem_.rule.kind == RuleKind::kChecker) {
    ASSIGN_OR_RETURN(result.fault, RunChecker());
    if (result.fault) return absl::OkStatus();
  }

  const std::vector<Comparison> comparisons = Comparisons(turn, sampled, piece);
  for (size_t i = 0; i < comparisons.size(); ++i) {
    RETURN_IF_ERROR(Compare(comparisons[i].arguments, /*report_offset=*/ResultBytes(i)));
  }

  if (sampled && routines_.Has(PackKernel::kProjection)) {
    RETURN_IF_ERROR(routines_.Run(PackKernel::kProjection));
    RETURN_IF_ERROR(Compare(ProjectionComparison(), offsetof(Results, projection)));
  }

  if (problem_.rule.repeatable && piece == 0) RETURN_IF_ERROR(Fingerprint(turn.key));
  return ReadResults(comparisons, result);
}

absl::Status OutputComparer::ComputeReference(const Turn& turn, bool sampled, int64_t piece) const {
  // A reference in CUDA writes all the pieces at once.
  if (piece > 0 && !WritesPieces(problem_, shape_)) return absl::OkStatus();
  if (problem_.sampled_rows > 0) RETURN_IF_ERROR(PickRows(turn.key, sampled));

  wire::Run details;
  details.set_piece_index(piece);
  details.set_stressed(turn.stress.has_value());
  for (const size_t output : outputs_) {
    const Piece place = PieceToCheck(problem_, shape_, output, piece);
    wire::Run::Piece& wanted = *details.add_pieces();
    wanted.set_first(place.first);
    wanted.set_elements(place.elements);
  }

  const PackKernel reference = sampled ? PackKernel::kSampledReference : PackKernel::kReference;
  RETURN_IF_ERROR(routines_.Run(reference, details));

  if (problem_.judged_by_old) RETURN_IF_ERROR(AdoptOldOutputs());
  return absl::OkStatus();
}

// The reference of a problem with sampling always reads a list of rows, so a full check lists all.
absl::Status OutputComparer::PickRows(const std::string& key, bool sampled) const {
  const Extent& extent = shape_.extents[outputs_[0]];
  const auto rows = static_cast<uint32_t>(extent.rows());
  const auto columns = static_cast<uint32_t>(extent.columns);
  const uint32_t samples = sampled ? static_cast<uint32_t>(problem_.sampled_rows) : rows;

  const SampleArguments arguments{.key = DeriveValue<Key>(key, "samples"),
                                  .rows_to_check = routines_.Find("rows_to_check"),
                                  .signs = signs_,
                                  .samples = samples,
                                  .rows = rows,
                                  .columns = columns};
  return kernels_.Run("Sample", std::max(samples, columns), arguments);
}

// Turns the old side's outputs into what a reference would have written.
absl::Status OutputComparer::AdoptOldOutputs() const {
  for (const size_t output : outputs_) {
    const std::string& name = problem_.tensors[output].name;
    // A comparison without a pack has outputs of one piece.
    const TensorView old = ViewsOf(problem_, shape_, output, tensors_.references[output]).front();
    const AdoptArguments arguments{.old = old,
                                   .expected = routines_.Find(name + "_expected"),
                                   .scale = routines_.Find(name + "_scale"),
                                   .magnitude = magnitudes_.at(output),
                                   .unwritten = results_ + offsetof(Results, unwritten)};

    const uint64_t threads = old.elements / kElementsForEachThread;
    RETURN_IF_ERROR(kernels_.Run("Weigh", threads, arguments));
    RETURN_IF_ERROR(kernels_.Run("Adopt", threads, arguments));
  }
  return absl::OkStatus();
}

MaybeFault OutputComparer::RunChecker() const {
  // An item that the checker leaves unwritten then fails.
  const Address errors = routines_.Find("errors");
  RETURN_IF_ERROR(backend_.Fill(errors, kPoison, sizeof(float) * shape_.items));

  const absl::Status checked = routines_.Run(PackKernel::kChecker);
  if (checked.ok()) return kNoFault;

  // Admission has seen checker.py take honest outputs, so this one is to blame, and must not go
  // unjudged.
  const bool raised = absl::IsInvalidArgument(checked) && problem_.pack.contains("checker.py");
  if (raised) {
    return MakeFault(v1::WRONG_ANSWER, "the checker cannot read the output: " + Message(checked));
  }
  return checked;
}

// One for each of OutputCheck::errors.
std::vector<OutputComparer::Comparison> OutputComparer::Comparisons(const Turn& turn, bool sampled,
                                                                    int64_t piece) const {
  if (problem_.rule.kind == RuleKind::kChecker) return {{.arguments = ItemComparison()}};

  std::vector<Comparison> comparisons;
  for (const size_t output : outputs_) {
    const Piece place = PieceToCheck(problem_, shape_, output, piece);
    CompareArguments arguments = OutputComparison(output, sampled, place);
    arguments.limit = MissLimit(problem_, shape_, problem_.profiles[turn.profile], output);
    comparisons.push_back({arguments, place.first});
  }
  return comparisons;
}

CompareArguments OutputComparer::OutputComparison(size_t output, bool sampled,
                                                  const Piece& piece) const {
  const Rule& rule = problem_.rule;
  const Tensor& tensor = problem_.tensors[output];

  const int64_t skipped = WritesPieces(problem_, shape_) ? 0 : piece.first;
  CompareArguments arguments{
      .actual = ViewOf(problem_, shape_, output, tensors_.outputs[output], piece),
      .expected = routines_.Find(tensor.name + "_expected") + skipped * sizeof(double),
      .scale = routines_.Find(tensor.name + "_scale") + skipped * sizeof(float),
      .atol = rule.atol,
      .rtol = rule.rtol,
      .measure = MeasureFor(rule, tensor)};

  if (sampled) {
    const auto rows = static_cast<uint32_t>(problem_.sampled_rows);
    arguments.rows_to_check = routines_.Find("rows_to_check");
    arguments.actual.elements = rows * arguments.actual.columns;
  }
  return arguments;
}

CompareArguments OutputComparer::ItemComparison() const {
  const auto items = static_cast<uint32_t>(shape_.items);
  const TensorView errors{.address = routines_.Find("errors"),
                          .elements = items,
                          .columns = std::min(items, kSegment),
                          .type = DataType::kF32};

  return {.actual = errors, .limit = problem_.rule.limit, .measure = Measure::kItems};
}

// A problem with sampling has one output, of one piece.
CompareArguments OutputComparer::ProjectionComparison() const {
  const size_t output = outputs_[0];
  return {.actual = ViewsOf(problem_, shape_, output, tensors_.outputs[output]).front(),
          .expected = routines_.Find("projection_expected"),
          .scale = routines_.Find("projection_scale"),
          .signs = signs_,
          .measure = Measure::kProjection};
}

// `report_offset` is that of a Report within Results.
absl::Status OutputComparer::Compare(CompareArguments arguments, size_t report_offset) const {
  if (arguments.actual.elements == 0) return absl::OkStatus();

  const uint64_t columns = arguments.actual.columns;
  const uint64_t rows = (arguments.actual.elements + columns - 1) / columns;
  const uint64_t segments_in_a_row = (columns + kSegment - 1) / kSegment;

  arguments.sums = sums_;
  arguments.report = results_ + report_offset;
  arguments.lanes = columns >= kColumnsForAWarp ? kWarpLanes : 1;

  const uint64_t threads = rows * segments_in_a_row * arguments.lanes;
  RETURN_IF_ERROR(kernels_.Run(CompareKernel(arguments.measure), threads, arguments));
  return kernels_.Run("FinishRows", rows, arguments);
}

// All the outputs add to one sum.
absl::Status OutputComparer::Fingerprint(const std::string& key) const {
  for (const size_t output : outputs_) {
    const std::vector<TensorView> views =
        ViewsOf(problem_, shape_, output, tensors_.outputs[output]);

    for (size_t i = 0; i < views.size(); ++i) {
      const FingerprintArguments arguments{
          .tensor = views[i],
          .salt = DeriveValue<uint64_t>(KeyOfView(key, i), absl::StrCat("fingerprint ", output)),
          .result = results_ + offsetof(Results, fingerprint),
      };
      RETURN_IF_ERROR(
          kernels_.Run("Fingerprint", views[i].elements / kElementsForEachThread, arguments));
    }
  }
  return absl::OkStatus();
}

absl::Status OutputComparer::ReadResults(const std::vector<Comparison>& comparisons,
                                         TurnResult& result) {
  Results results{};
  RETURN_IF_ERROR(backend_.Read(results_, &results, ResultBytes(comparisons.size())));

  for (size_t i = 0; i < comparisons.size(); ++i) {
    const auto& [arguments, first] = comparisons[i];
    if (arguments.actual.elements == 0) continue;

    Errors& errors = result.check.errors[i];
    const Report& report = results.reports[i];
    AddToErrors(arguments, first, report, errors);
    errors.projection = ErrorOf(results.projection.worst_row);
    errors.projection_index = IndexOf(results.projection.worst_row);

    Drift& drift = drifts_[i];
    drift.upward += report.signed_sum;
    drift.outward += report.outward_sum;
    const auto elements_so_far = static_cast<double>(first + arguments.actual.elements);
    errors.bias = std::max(std::abs(drift.upward), std::abs(drift.outward)) / elements_so_far;
  }
  result.check.fingerprint += results.fingerprint;

  const uint64_t gaps = problem_.judged_by_old ? GapsInOutputs(problem_, shape_) : 0;
  if (results.unwritten > gaps) {
    const std::string message =
        absl::StrCat("it left ", results.unwritten - gaps, " elements of the output unwritten");
    result.reference_fault = MakeFault(v1::WRONG_ANSWER, message);
  }
  return absl::OkStatus();
}

}  // namespace kernseal
