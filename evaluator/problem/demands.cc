#include "evaluator/problem/demands.h"

#include "evaluator/problem/architecture.h"

namespace kernseal {

absl::Status CheckMeetsNeed(const Problem& problem, const v1::Device& device) {
  if (device.emulated() || Meets(device.architecture(), problem.needs)) return absl::OkStatus();
  return Unmet("the problem ", problem.name, " needs a GPU of ", DescribeNeed(problem.needs),
               ", and this ", device.name(), " is ", device.architecture());
}

int64_t LeastBytes(const Problem& problem, const Case& shape) {
  int64_t bytes = 0;
  for (size_t i = 0; i < problem.tensors.size(); ++i) {
    const int copies = problem.tensors[i].is_output() ? 2 : 1;
    bytes += copies * shape.extents[i].bytes;
  }
  return bytes;
}

}  // namespace kernseal
