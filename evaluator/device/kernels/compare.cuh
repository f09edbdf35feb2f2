// Measures an output against the reference: Compare goes over the elements, then FinishRows over
// the rows.
#pragma once

#include "evaluator/device/kernels/numbers.cuh"

namespace kernseal {

// By Hoeffding's bound, random signs take a sum beyond this many times its terms' L2 norm with a
// chance under 3e-14.
constexpr double kProjectionReach = 8;

__device__ inline unsigned long long Pack(float error, uint32_t index) {
  return static_cast<unsigned long long>(__float_as_uint(error >= 0 ? fabsf(error) : INFINITY))
             << 32 |
         ~index;
}

template <typename T>
__device__ T WarpSum(T value) {
  for (int distance = 16; distance > 0; distance /= 2)
    value += __shfl_xor_sync(~0U, value, distance);
  return value;
}

__device__ inline void AddWorst(unsigned long long* total, unsigned long long worst) {
  if (worst > *static_cast<volatile unsigned long long*>(total)) atomicMax(total, worst);
}

// `excess` in units of `scale`. Single precision is enough, and much quicker to divide.
__device__ inline float Scaled(double excess, double scale) {
  if (excess <= 0) return 0;
  if (!(scale > 0 && isfinite(scale))) return INFINITY;
  return scale > 1e-30 && scale < 1e30 ? static_cast<float>(excess) / static_cast<float>(scale)
                                       : excess / scale;
}

__device__ inline double ScaleOf(const CompareArguments& a, uint32_t index, double expected) {
  if (a.measure == Measure::kBeyondRounding) return At<float>(a.scale)[index];
  return a.measure == Measure::kAllClose ? a.atol + a.rtol * fabs(expected) : 0;
}

struct Totals {
  unsigned long long worst = 0;
  unsigned long long misses = 0;
  double signed_sum = 0;
  double outward_sum = 0;
};

// Returns the element's two terms of its row's sums.
template <Measure kMeasure>
__device__ double2 Visit(const CompareArguments& a, FloatFormat format, uint32_t index,
                         uint32_t column, double value, Totals& totals) {
  if (kMeasure == Measure::kProjection) {
    const double rounding = HalfStep(value, format);
    return make_double2(value * At<float>(a.signs)[column], rounding * rounding);
  }
  float error = 0;
  double2 terms = make_double2(0, 1);
  if (kMeasure == Measure::kItems) {
    error = isfinite(value) ? fmax(value, 0.0) : INFINITY;
  } else {
    const double expected = At<double>(a.expected)[index];
    const double scale = ScaleOf(a, index, expected);
    const double difference = value - expected;
    if (kMeasure == Measure::kExact || !isfinite(value) || !(fabs(expected) <= format.max)) {
      const double stored = RoundToType(expected, a.actual.type);
      const bool same_sign = !IsFloat(a.actual.type) ||
                             (__double_as_longlong(value) ^ __double_as_longlong(stored)) >= 0;
      error = (value == stored && same_sign) || (isnan(value) && isnan(stored)) ? 0 : INFINITY;
      terms.y = kMeasure == Measure::kRowL2 ? 0 : 1;
    } else if (kMeasure == Measure::kRowL2) {
      terms = make_double2(difference * difference, expected * expected);
    } else if (kMeasure == Measure::kAllClose) {
      error = Scaled(fabs(difference), scale);
    } else {
      error = Scaled(fabs(difference) - HalfStep(expected, format), scale);
      terms.x = double{error} * error;
      const float drift =
          scale > 0 ? copysignf(Scaled(fabs(difference), scale), difference < 0 ? -1.0F : 1.0F) : 0;
      totals.signed_sum += drift;
      totals.outward_sum += expected < 0 ? -drift : drift;
    }
  }
  totals.worst = max(totals.worst, Pack(error, index));
  totals.misses += kMeasure != Measure::kRowL2 && !(error <= a.limit);
  return terms;
}

template <Measure kMeasure>
__global__ void Compare(const __grid_constant__ CompareArguments a) {
  const FloatFormat format = FormatOf(a.actual.type);
  const uint32_t columns = a.actual.columns;
  const uint32_t rows = (a.actual.elements - 1) / columns + 1;
  const uint32_t segments = (columns - 1) / kSegment + 1;
  Totals totals;
  FOR_EACH(thread, uint64_t{rows} * segments * a.lanes) {
    const uint32_t segment = a.lanes == 1 ? thread : thread / 32;
    const uint32_t lane = a.lanes == 1 ? 0 : thread % 32;
    const uint32_t row = segment / segments;
    const uint32_t first = segment % segments * kSegment;
    const uint32_t end = min(min(first + kSegment, columns), a.actual.elements - row * columns);
    const uint32_t source =
        (a.rows_to_check != 0 ? At<uint32_t>(a.rows_to_check)[row] : row) * columns;
    double2 sums = make_double2(0, 0);
    for (uint32_t column = first + lane; column < end; column += a.lanes) {
      const double2 terms = Visit<kMeasure>(a, format, row * columns + column, column,
                                            Load(a.actual, source + column), totals);
      sums = make_double2(sums.x + terms.x, sums.y + terms.y);
    }
    if (a.lanes > 1) sums = make_double2(WarpSum(sums.x), WarpSum(sums.y));
    if (lane == 0) {
      atomicAdd(At<double>(a.sums) + 2 * uint64_t{row}, sums.x);
      atomicAdd(At<double>(a.sums) + 2 * uint64_t{row} + 1, sums.y);
    }
  }
  Report& report = *At<Report>(a.report);
  AddWorst(&report.worst_element, totals.worst);
  if (totals.misses != 0) atomicAdd(&report.misses, totals.misses);
  if (kMeasure != Measure::kBeyondRounding) return;
  if (a.lanes > 1) totals = {0, 0, WarpSum(totals.signed_sum), WarpSum(totals.outward_sum)};
  if (threadIdx.x % a.lanes != 0 || (totals.signed_sum == 0 && totals.outward_sum == 0)) return;
  atomicAdd(&report.signed_sum, totals.signed_sum);
  atomicAdd(&report.outward_sum, totals.outward_sum);
}

__device__ inline float RowError(const CompareArguments& a, uint32_t row, double2 sums) {
  if (a.measure == Measure::kRowL2) return sums.x == 0 ? 0 : sqrt(sums.x / sums.y);
  // The short last run of a flat tensor counts as a whole one, since an RMS of few elements
  // scatters more.
  if (a.measure != Measure::kProjection) return sqrt(sums.x / a.actual.columns);
  const double expected = At<double>(a.expected)[row];
  if (!isfinite(expected)) return 0;
  if (!isfinite(sums.x)) return INFINITY;
  return Scaled(fabs(sums.x - expected) / kProjectionReach - sqrt(sums.y), At<float>(a.scale)[row]);
}

__global__ void FinishRows(const __grid_constant__ CompareArguments a) {
  Report& report = *At<Report>(a.report);
  const uint32_t columns = a.actual.columns;
  const auto whole_row = [&](uint32_t row) {
    return a.rows_to_check != 0 ? At<uint32_t>(a.rows_to_check)[row] : row;
  };
  FOR_EACH(row, (a.actual.elements - 1) / columns + 1) {
    const float error = RowError(a, row, At<double2>(a.sums)[row]);
    At<double2>(a.sums)[row] = make_double2(0, 0);
    AddWorst(&report.worst_row, Pack(error, whole_row(row)));
    if (a.measure == Measure::kRowL2 && !(error <= a.limit)) atomicAdd(&report.misses, 1ULL);
    if (row != 0 || a.measure == Measure::kProjection) continue;
    const uint32_t index = ~static_cast<uint32_t>(report.worst_element);
    report.element_index = whole_row(index / columns) * columns + index % columns;
    report.value = Load(a.actual, report.element_index);
    report.expected = a.measure == Measure::kItems ? 0 : At<double>(a.expected)[index];
    report.scale = ScaleOf(a, index, report.expected);
  }
}

}  // namespace kernseal
