// Measures an output against the reference: Compare goes over the elements, then FinishRows over
// the rows.
//
// A condition such as `!(error <= limit)` is written so on purpose: it holds for NaN too.
#pragma once

#include "evaluator/device/kernels/numbers.cuh"

namespace kernseal {

// By Hoeffding's bound, random signs take a sum beyond this many times its terms' L2 norm with a
// chance under 3e-14.
constexpr double kProjectionReach = 8;

// As in Report. The greatest of these is the worst error, and among equals the first. NaN counts as
// infinite.
__device__ inline unsigned long long Pack(float error, uint32_t index) {
  const float size = error >= 0 ? fabsf(error) : INFINITY;
  const unsigned long long size_bits = __float_as_uint(size);
  return size_bits << 32 | ~index;
}

// Every lane of the warp must call it, and each gets the sum.
template <typename T>
__device__ T WarpSum(T value) {
  for (int distance = kWarpLanes / 2; distance > 0; distance /= 2) {
    value += __shfl_xor_sync(~0U, value, distance);
  }
  return value;
}

// Reads first, which spares most threads the atomic.
__device__ inline void AddWorst(unsigned long long* total, unsigned long long worst) {
  const unsigned long long so_far = *static_cast<volatile unsigned long long*>(total);
  if (worst > so_far) atomicMax(total, worst);
}

// `excess` in units of `scale`. Single precision is enough, and much quicker to divide.
__device__ inline float Scaled(double excess, double scale) {
  if (excess <= 0) return 0;
  if (!(scale > 0 && isfinite(scale))) return INFINITY;

  const bool fits_a_float = scale > 1e-30 && scale < 1e30;
  return fits_a_float ? static_cast<float>(excess) / static_cast<float>(scale) : excess / scale;
}

// The unit of an element's error, or 0 for a measure that has none.
__device__ inline double ScaleOf(const CompareArguments& arguments, uint32_t index,
                                 double expected) {
  if (arguments.measure == Measure::kBeyondRounding) return At<float>(arguments.scale)[index];
  if (arguments.measure != Measure::kAllClose) return 0;
  return arguments.atol + arguments.rtol * fabs(expected);
}

// Which row of the whole tensor a compared row is.
__device__ inline uint32_t RowInTensor(const CompareArguments& arguments, uint32_t row) {
  return arguments.rows_to_check != 0 ? At<uint32_t>(arguments.rows_to_check)[row] : row;
}

// One thread's share of a Report.
struct Totals {
  unsigned long long worst = 0;
  unsigned long long misses = 0;
  double signed_sum = 0;
  double outward_sum = 0;
};

// The ends of one thread's misses, as in Report.
struct MissedRange {
  uint32_t first = 0;
  uint32_t last = 0;
  uint32_t first_column = 0;
  uint32_t last_column = 0;

  __device__ void Add(uint32_t index, uint32_t column) {
    first = max(first, ~index);
    last = max(last, index);
    first_column = max(first_column, ~column);
    last_column = max(last_column, column);
  }

  __device__ void AddTo(Report& report) const {
    AddWorst(&report.first_miss, first);
    AddWorst(&report.last_miss, last);
    AddWorst(&report.first_miss_column, first_column);
    AddWorst(&report.last_miss_column, last_column);
  }
};

// Measures one element and adds it to `totals`. `index` counts among the compared elements.
//
// Returns the element's two terms of its row's sums. RowError reads these:
//   kProjection      the value times its column's sign, and the square of its possible rounding
//   kRowL2           the squares of the difference and of the expected value
//   kBeyondRounding  the square of the error
template <Measure kMeasure>
__device__ double2 Visit(const CompareArguments& arguments, FloatFormat format, uint32_t index,
                         uint32_t column, double value, Totals& totals) {
  if (kMeasure == Measure::kProjection) {
    const double rounding = HalfStep(value, format);
    return make_double2(value * At<float>(arguments.signs)[column], rounding * rounding);
  }

  float error = 0;
  double2 terms = make_double2(0, 1);
  if (kMeasure == Measure::kItems) {
    error = isfinite(value) ? fmax(value, 0.0) : INFINITY;
  } else {
    const double expected = At<double>(arguments.expected)[index];
    const double scale = ScaleOf(arguments, index, expected);
    const double difference = value - expected;

    // No tolerance applies to an infinity or a NaN, or to what the type cannot hold.
    if (kMeasure == Measure::kExact || !isfinite(value) || !(fabs(expected) <= format.max)) {
      const DataType type = arguments.actual.type;
      const double stored = RoundToType(expected, type);
      const bool same_sign =
          !IsFloat(type) || (__double_as_longlong(value) ^ __double_as_longlong(stored)) >= 0;
      const bool same = (value == stored && same_sign) || (isnan(value) && isnan(stored));
      error = same ? 0 : INFINITY;
      terms.y = kMeasure == Measure::kRowL2 ? 0 : 1;
    } else if (kMeasure == Measure::kRowL2) {
      terms = make_double2(difference * difference, expected * expected);
    } else if (kMeasure == Measure::kAllClose) {
      error = Scaled(fabs(difference), scale);
    } else {
      error = Scaled(fabs(difference) - HalfStep(expected, format), scale);
      terms.x = double{error} * error;

      // Fair rounding cancels out in these sums, and a bias does not.
      const float direction = difference < 0 ? -1.0F : 1.0F;
      const float drift = scale > 0 ? copysignf(Scaled(fabs(difference), scale), direction) : 0;
      totals.signed_sum += drift;
      totals.outward_sum += expected < 0 ? -drift : drift;
    }
  }

  // Under kRowL2 the misses are rows, which FinishRows counts.
  totals.worst = max(totals.worst, Pack(error, index));
  totals.misses += kMeasure != Measure::kRowL2 && !(error <= arguments.limit);
  return terms;
}

// Each segment of each row goes to one thread, or to one warp.
template <Measure kMeasure>
__global__ void Compare(const __grid_constant__ CompareArguments arguments) {
  const TensorView& actual = arguments.actual;
  const FloatFormat format = FormatOf(actual.type);
  const uint32_t lanes = arguments.lanes;
  const uint32_t columns = actual.columns;
  const uint32_t rows = (actual.elements - 1) / columns + 1;
  const uint32_t segments = (columns - 1) / kSegment + 1;

  Totals totals;
  MissedRange missed;
  FOR_EACH(thread, uint64_t{rows} * segments * lanes) {
    const uint32_t segment = lanes == 1 ? thread : thread / kWarpLanes;
    const uint32_t lane = lanes == 1 ? 0 : thread % kWarpLanes;
    const uint32_t row = segment / segments;
    const uint32_t first = segment % segments * kSegment;

    // The last row may be short.
    const uint32_t elements_left = actual.elements - row * columns;
    const uint32_t end = min(min(first + kSegment, columns), elements_left);
    const uint32_t row_start = RowInTensor(arguments, row) * columns;

    double2 sums = make_double2(0, 0);
    for (uint32_t column = first + lane; column < end; column += lanes) {
      const uint32_t index = row * columns + column;
      const double value = Load(actual, row_start + column);
      const unsigned long long earlier_misses = totals.misses;
      const double2 terms = Visit<kMeasure>(arguments, format, index, column, value, totals);

      sums = make_double2(sums.x + terms.x, sums.y + terms.y);
      if (totals.misses != earlier_misses) missed.Add(row_start + column, column);
    }

    if (lanes > 1) sums = make_double2(WarpSum(sums.x), WarpSum(sums.y));
    if (lane == 0) {
      double* const row_sums = At<double>(arguments.sums) + 2 * uint64_t{row};
      atomicAdd(row_sums, sums.x);
      atomicAdd(row_sums + 1, sums.y);
    }
  }

  Report& report = *At<Report>(arguments.report);
  AddWorst(&report.worst_element, totals.worst);
  if (totals.misses != 0) {
    atomicAdd(&report.misses, totals.misses);
    missed.AddTo(report);
  }
  if (kMeasure != Measure::kBeyondRounding) return;

  // Of the threads that share a segment, the first adds the drift of all.
  if (lanes > 1) totals = {0, 0, WarpSum(totals.signed_sum), WarpSum(totals.outward_sum)};
  if (threadIdx.x % lanes != 0) return;
  if (totals.signed_sum == 0 && totals.outward_sum == 0) return;
  atomicAdd(&report.signed_sum, totals.signed_sum);
  atomicAdd(&report.outward_sum, totals.outward_sum);
}

// `sums` are those of the terms that Visit gave for the row.
__device__ inline float RowError(const CompareArguments& arguments, uint32_t row, double2 sums) {
  if (arguments.measure == Measure::kRowL2) return sums.x == 0 ? 0 : sqrt(sums.x / sums.y);

  // The short last run of a flat tensor counts as a whole one, since an RMS of few elements
  // scatters more.
  if (arguments.measure != Measure::kProjection) return sqrt(sums.x / arguments.actual.columns);

  const double expected = At<double>(arguments.expected)[row];
  if (!isfinite(expected)) return 0;
  if (!isfinite(sums.x)) return INFINITY;

  const double beyond_rounding = fabs(sums.x - expected) / kProjectionReach - sqrt(sums.y);
  return Scaled(beyond_rounding, At<float>(arguments.scale)[row]);
}

// Finds the worst row, clears the sums for their next use, and describes the worst element.
__global__ void FinishRows(const __grid_constant__ CompareArguments arguments) {
  Report& report = *At<Report>(arguments.report);
  const Measure measure = arguments.measure;
  const uint32_t columns = arguments.actual.columns;
  const uint32_t rows = (arguments.actual.elements - 1) / columns + 1;

  FOR_EACH(row, rows) {
    double2& sums = At<double2>(arguments.sums)[row];
    const float error = RowError(arguments, row, sums);
    sums = make_double2(0, 0);

    AddWorst(&report.worst_row, Pack(error, RowInTensor(arguments, row)));
    if (measure == Measure::kRowL2 && !(error <= arguments.limit)) atomicAdd(&report.misses, 1ULL);

    // Compare has ended, so the worst element is known. The thread of row 0 looks it up.
    if (row != 0 || measure == Measure::kProjection) continue;
    const uint32_t index = ~static_cast<uint32_t>(report.worst_element);
    report.element_index = RowInTensor(arguments, index / columns) * columns + index % columns;
    report.value = Load(arguments.actual, report.element_index);
    report.expected = measure == Measure::kItems ? 0 : At<double>(arguments.expected)[index];
    report.scale = ScaleOf(arguments, index, report.expected);
  }
}

}  // namespace kernseal
