#include "evaluator/oracle/pack_oracle.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/crypto.h"
#include "base/limits.h"
#include "evaluator/launch/fault.h"
#include "evaluator/oracle/pack_routines.h"

namespace kernseal {
namespace {

template <typename T>
T Derive(const std::string& key, const std::string& purpose) {
  T value;
  std::memcpy(&value, DeriveKey(key, purpose).data(), sizeof value);
  return value;
}

double ErrorOf(unsigned long long packed) {
  return std::bit_cast<float>(static_cast<uint32_t>(packed >> 32));
}
int64_t IndexOf(unsigned long long packed) { return ~static_cast<uint32_t>(packed); }

class PackOracle : public Oracle {
 public:
  PackOracle(Backend& backend, const JudgeKernels& kernels, const Problem& problem,
             const Case& shape, OracleTensors tensors, PackRoutines routines)
      : backend_(backend),
        kernels_(kernels),
        problem_(problem),
        shape_(shape),
        outputs_(Outputs(problem)),
        tensors_(std::move(tensors)),
        routines_(std::move(routines)) {}

  absl::Status AllocateWorkspace() {
    int64_t rows = shape_.items / kSegment + 1;
    for (const size_t output : outputs_) rows = std::max(rows, shape_.extents[output].rows());
    ASSIGN_OR_RETURN(sums_, routines_.Allocate(2 * sizeof(double) * rows, 0));
    ASSIGN_OR_RETURN(results_, routines_.Allocate(sizeof(Results), 0));
    for (const size_t output : problem_.judged_by_old ? outputs_ : std::vector<size_t>()) {
      const std::string& name = problem_.tensors[output].name;
      RETURN_IF_ERROR(
          routines_.Add(name + "_expected", sizeof(double) * shape_.extents[output].elements));
      RETURN_IF_ERROR(
          routines_.Add(name + "_scale", sizeof(float) * shape_.extents[output].elements));
      ASSIGN_OR_RETURN(magnitudes_[output], routines_.Allocate(sizeof(Magnitude), 0));
    }
    // The kernel that picks the rows also draws signs, whether or not there is a projection to use
    // them.
    signs_ = routines_.Find("signs");
    if (signs_ == 0 && problem_.sampled_rows > 0) {
      ASSIGN_OR_RETURN(signs_,
                       routines_.Allocate(sizeof(float) * shape_.extents[outputs_[0]].columns, 0));
    }
    return absl::OkStatus();
  }

  absl::Status DrawInputs(const Turn& turn) override {
    for (size_t i = 0; i < problem_.tensors.size(); ++i) {
      const bool other = turn.flaw.kind == Flaw::Kind::kConstant ||
                         (turn.flaw.kind == Flaw::Kind::kOtherInput && turn.flaw.input == i);
      if (problem_.tensors[i].is_input())
        RETURN_IF_ERROR(Draw(i, other ? DeriveKey(turn.key, "other") : turn.key, turn.profile));
    }
    RETURN_IF_ERROR(routines_.Run(PackKernel::kGenerator));
    for (size_t i = 0; i < problem_.tensors.size() && turn.flaw.kind == Flaw::Kind::kCoarseInputs;
         ++i) {
      if (!problem_.tensors[i].is_input() || !IsFloat(problem_.tensors[i].type)) continue;
      RETURN_IF_ERROR(Spoil(View(i, tensors_.inputs), Damage::kCoarsen, turn.flaw.mantissa_bits));
    }
    return absl::OkStatus();
  }

  absl::Status CheckOutputs(const Turn& turn, TurnResult& result) override {
    if (turn.flaw.kind != Flaw::Kind::kNone) RETURN_IF_ERROR(ApplyFlaw(turn));
    const bool sampled = !turn.full_check && routines_.Has(PackKernel::kSampledReference);
    RETURN_IF_ERROR(backend_.Fill(results_, 0, sizeof(Results)));
    if (problem_.sampled_rows > 0) RETURN_IF_ERROR(PickRows(turn.key, sampled));
    RETURN_IF_ERROR(
        routines_.Run(sampled ? PackKernel::kSampledReference : PackKernel::kReference));
    if (problem_.judged_by_old) RETURN_IF_ERROR(AdoptOldOutputs());

    std::vector<CompareArguments> comparisons;
    if (problem_.rule.kind == RuleKind::kChecker) {
      RETURN_IF_ERROR(
          backend_.Fill(routines_.Find("errors"), kPoison, sizeof(float) * shape_.items));
      const absl::Status checked = routines_.Run(PackKernel::kChecker);
      // Admission has seen checker.py take honest outputs, so this one is to blame, and must not go
      // unjudged.
      if (absl::IsInvalidArgument(checked) && problem_.pack.contains("checker.py")) {
        result.fault =
            MakeFault(v1::WRONG_ANSWER, "the checker cannot read the output: " + Message(checked));
        return absl::OkStatus();
      }
      RETURN_IF_ERROR(checked);
      comparisons.push_back(ItemComparison());
    } else {
      for (const size_t output : outputs_) comparisons.push_back(OutputComparison(output, sampled));
    }
    for (size_t i = 0; i < comparisons.size(); ++i)
      RETURN_IF_ERROR(Compare(comparisons[i], offsetof(Results, reports) + i * sizeof(Report)));
    if (sampled && routines_.Has(PackKernel::kProjection)) {
      RETURN_IF_ERROR(routines_.Run(PackKernel::kProjection));
      RETURN_IF_ERROR(Compare(ProjectionComparison(), offsetof(Results, projection)));
    }
    if (problem_.rule.repeatable) RETURN_IF_ERROR(Fingerprint(turn.key));

    Results results{};
    RETURN_IF_ERROR(backend_.Read(results_, &results, sizeof results));
    for (size_t i = 0; i < comparisons.size(); ++i)
      result.check.errors.push_back(
          ToErrors(comparisons[i], results.reports[i], results.projection));
    result.check.fingerprint = results.fingerprint;
    result.check.python_time = routines_.TakePythonTime();
    if (results.unwritten > 0) {
      result.reference_fault = MakeFault(
          v1::WRONG_ANSWER,
          absl::StrCat("it left ", results.unwritten, " elements of the output unwritten"));
    }
    return absl::OkStatus();
  }

 private:
  struct Results {
    Report reports[limits::kTensors];
    Report projection;
    uint64_t fingerprint;
    uint64_t unwritten;
  };

  static_assert(sizeof(Results) <= limits::kReadBackBytes);

  TensorView View(size_t tensor, const std::vector<Address>& addresses) const {
    const Extent& extent = shape_.extents[tensor];
    return {addresses[tensor], static_cast<uint32_t>(extent.elements),
            static_cast<uint32_t>(extent.columns), problem_.tensors[tensor].type};
  }

  absl::Status Draw(size_t tensor, const std::string& key, size_t profile) const {
    const Extent& extent = shape_.extents[tensor];
    const DrawArguments arguments{.tensor = View(tensor, tensors_.inputs),
                                  .key = Derive<Key>(key, absl::StrCat("values ", tensor)),
                                  .salt = Derive<uint64_t>(key, absl::StrCat("structure ", tensor)),
                                  .distribution = problem_.profiles[profile].distributions[tensor],
                                  .scale = static_cast<float>(problem_.tensors[tensor].scale),
                                  .low = extent.low,
                                  .span = static_cast<uint64_t>(extent.high - extent.low)};
    return kernels_.Run("Draw", extent.elements / kDrawsForEachThread, arguments);
  }

  absl::Status Spoil(const TensorView& tensor, Damage damage, int mantissa_bits = 0) const {
    return kernels_.Run("Spoil", tensor.elements, DamageArguments{tensor, damage, mantissa_bits});
  }

  // Puts the true inputs back, and spoils the outputs.
  absl::Status ApplyFlaw(const Turn& turn) {
    const Flaw& flaw = turn.flaw;
    RETURN_IF_ERROR(DrawInputs({.key = turn.key, .profile = turn.profile}));
    const TensorView output = View(flaw.output, tensors_.outputs);
    const int64_t bytes = shape_.extents[flaw.output].bytes;
    if (flaw.kind == Flaw::Kind::kZeros) return backend_.Fill(output.address, 0, bytes);
    if (flaw.kind == Flaw::Kind::kCopyOfInput)
      return kernels_.Copy(output.address, tensors_.inputs[flaw.input], bytes);
    if (flaw.kind == Flaw::Kind::kDroppedTile) return Spoil(output, Damage::kZeroTile);
    for (size_t i = 0; i < outputs_.size() && flaw.kind == Flaw::Kind::kConstant; ++i) {
      RETURN_IF_ERROR(Spoil(View(outputs_[i], tensors_.outputs), Damage::kBroadcastFirst));
    }
    return absl::OkStatus();
  }

  absl::Status AdoptOldOutputs() const {
    for (const size_t output : outputs_) {
      const std::string& name = problem_.tensors[output].name;
      const AdoptArguments arguments{View(output, tensors_.references),
                                     routines_.Find(name + "_expected"),
                                     routines_.Find(name + "_scale"), magnitudes_.at(output),
                                     results_ + offsetof(Results, unwritten)};
      RETURN_IF_ERROR(kernels_.Run("Weigh", arguments.old.elements / 16, arguments));
      RETURN_IF_ERROR(kernels_.Run("Adopt", arguments.old.elements / 16, arguments));
    }
    return absl::OkStatus();
  }

  absl::Status PickRows(const std::string& key, bool sampled) const {
    const Extent& extent = shape_.extents[outputs_[0]];
    const auto rows = static_cast<uint32_t>(extent.rows());
    const SampleArguments arguments{
        .key = Derive<Key>(key, "samples"),
        .rows_to_check = routines_.Find("rows_to_check"),
        .signs = signs_,
        .samples = sampled ? static_cast<uint32_t>(problem_.sampled_rows) : rows,
        .rows = rows,
        .columns = static_cast<uint32_t>(extent.columns)};
    return kernels_.Run("Sample", std::max(arguments.samples, arguments.columns), arguments);
  }

  CompareArguments OutputComparison(size_t output, bool sampled) const {
    const Rule& rule = problem_.rule;
    const Tensor& tensor = problem_.tensors[output];
    CompareArguments arguments{.actual = View(output, tensors_.outputs),
                               .expected = routines_.Find(tensor.name + "_expected"),
                               .scale = routines_.Find(tensor.name + "_scale"),
                               .atol = rule.atol,
                               .rtol = rule.rtol,
                               .limit = rule.kind == RuleKind::kCalibrated ? INFINITY : rule.limit,
                               .measure = Measure::kBeyondRounding};
    if (rule.kind == RuleKind::kAllClose) arguments.measure = Measure::kAllClose;
    if (rule.kind == RuleKind::kRowPercentile) arguments.measure = Measure::kRowL2;
    if (rule.kind == RuleKind::kExact || !IsFloat(tensor.type)) arguments.measure = Measure::kExact;
    if (sampled) {
      arguments.rows_to_check = routines_.Find("rows_to_check");
      arguments.actual.elements =
          static_cast<uint32_t>(problem_.sampled_rows) * arguments.actual.columns;
    }
    return arguments;
  }

  CompareArguments ItemComparison() const {
    const auto items = static_cast<uint32_t>(shape_.items);
    return {.actual = {routines_.Find("errors"), items, std::min(items, kSegment), DataType::kF32},
            .limit = problem_.rule.limit,
            .measure = Measure::kItems};
  }

  CompareArguments ProjectionComparison() const {
    return {.actual = View(outputs_[0], tensors_.outputs),
            .expected = routines_.Find("projection_expected"),
            .scale = routines_.Find("projection_scale"),
            .signs = signs_,
            .measure = Measure::kProjection};
  }

  absl::Status Compare(CompareArguments arguments, size_t report_offset) const {
    const uint64_t columns = arguments.actual.columns;
    const uint64_t rows = (arguments.actual.elements + columns - 1) / columns;
    arguments.sums = sums_;
    arguments.report = results_ + report_offset;
    arguments.lanes = columns >= 128 ? 32 : 1;
    RETURN_IF_ERROR(kernels_.Run(CompareKernel(arguments.measure),
                                 rows * ((columns + kSegment - 1) / kSegment) * arguments.lanes,
                                 arguments));
    return kernels_.Run("FinishRows", rows, arguments);
  }

  absl::Status Fingerprint(const std::string& key) const {
    for (const size_t output : outputs_) {
      const FingerprintArguments arguments{
          View(output, tensors_.outputs),
          Derive<uint64_t>(key, absl::StrCat("fingerprint ", output)),
          results_ + offsetof(Results, fingerprint)};
      RETURN_IF_ERROR(kernels_.Run("Fingerprint", arguments.tensor.elements / 16, arguments));
    }
    return absl::OkStatus();
  }

  static Errors ToErrors(const CompareArguments& comparison, const Report& report,
                         const Report& projection) {
    const TensorView& tensor = comparison.actual;
    return {.element = ErrorOf(report.worst_element),
            .element_index = report.element_index,
            .value = report.value,
            .expected = report.expected,
            .scale = report.scale,
            .row = ErrorOf(report.worst_row),
            .row_index = IndexOf(report.worst_row),
            .projection = ErrorOf(projection.worst_row),
            .projection_index = IndexOf(projection.worst_row),
            .bias = std::max(std::abs(report.signed_sum), std::abs(report.outward_sum)) /
                    tensor.elements,
            .misses = static_cast<int64_t>(report.misses),
            .counted = comparison.measure == Measure::kRowL2
                           ? (tensor.elements - 1) / tensor.columns + 1
                           : tensor.elements};
  }

  Backend& backend_;
  const JudgeKernels& kernels_;
  const Problem& problem_;
  const Case& shape_;
  const std::vector<size_t> outputs_;
  const OracleTensors tensors_;
  PackRoutines routines_;
  Address sums_ = 0;
  Address signs_ = 0;
  Address results_ = 0;
  std::map<size_t, Address> magnitudes_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Oracle>> MakePackOracle(const OracleTools& tools,
                                                       const Problem& problem,
                                                       const CompiledCase& compiled,
                                                       OracleTensors tensors) {
  std::map<std::string, Address> known;
  for (size_t i = 0; i < problem.tensors.size(); ++i) {
    known[problem.tensors[i].name] = tensors.inputs[i];
    if (problem.tensors[i].is_output())
      known[problem.tensors[i].name + "_actual"] = tensors.outputs[i];
  }
  ASSIGN_OR_RETURN(PackRoutines routines,
                   PackRoutines::Bind(tools, problem, compiled, std::move(known), tensors.buffers));
  auto oracle = std::make_unique<PackOracle>(tools.backend, tools.kernels, problem, compiled.shape,
                                             std::move(tensors), std::move(routines));
  RETURN_IF_ERROR(oracle->AllocateWorkspace());
  return oracle;
}

}  // namespace kernseal
