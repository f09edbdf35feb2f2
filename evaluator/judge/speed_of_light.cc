#include "evaluator/judge/speed_of_light.h"

#include <algorithm>

namespace kernseal {
namespace {

// A rate that is not known bounds nothing.
double TimeFor(double amount, double rate) { return rate > 0 ? amount / rate : 0; }

// Hot inputs need not come from memory, nor need outputs have reached it, as far as L2 holds them.
double BytesInCache(const Capabilities& capabilities, const Problem& problem, const Case& shape) {
  double bytes = 0;
  for (size_t i = 0; i < problem.tensors.size(); ++i) {
    const Tensor& tensor = problem.tensors[i];
    if (tensor.hot || tensor.is_output()) bytes += static_cast<double>(shape.extents[i].bytes);
  }
  return std::min(bytes, capabilities.l2_bytes);
}

}  // namespace

double PhysicalFloor(const Capabilities& capabilities, const Problem& problem, const Case& shape) {
  if (problem.judged_by_old || problem.nominal_counts) return 0;

  const double memory = TimeFor(shape.bytes - capabilities.l2_bytes, capabilities.peak_bytes);
  const double compute = TimeFor(shape.flops, capabilities.peak_flops);
  return std::max(memory, compute);
}

v1::SpeedOfLight SpeedOfLight(const Capabilities& capabilities, const Problem& problem,
                              const Case& shape, double empty_turn) {
  const double bytes = shape.bytes - BytesInCache(capabilities, problem, shape);
  const double memory = TimeFor(bytes, std::max(capabilities.read_bytes, capabilities.copy_bytes));
  const double compute =
      TimeFor(shape.flops, capabilities.unit_flops[static_cast<size_t>(problem.unit)]);

  v1::SpeedOfLight light;
  light.set_time_us(std::max({memory, compute, empty_turn}));
  light.set_bound(compute > memory ? "compute" : "memory");

  const bool uses_tensor_cores =
      problem.unit != Precision::kFp64 && problem.unit != Precision::kFp32;
  light.set_ceiling_is_low(uses_tensor_cores && capabilities.tensor_ceilings_are_low);
  return light;
}

}  // namespace kernseal
