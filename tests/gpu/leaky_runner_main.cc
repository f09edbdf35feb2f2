// The GPU runner, but it tells a kernel where the stamps and the `done` flag are, as if the kernel
// had found them. A module that wants to know declares `leaked_clock` (see
// tests/kernels/forger.cu).

#include "evaluator/runner/gpu_executor.h"

namespace kernseal {
namespace {

class LeakyExecutor : public GpuExecutor {
 public:
  Reply Arm(const wire::Arm& arm) override {
    CUdeviceptr global = 0;
    if (arm.part() != wire::PART_NOTHING && module().handle() != nullptr &&
        CU(cuModuleGetGlobal, &global, nullptr, module().handle(), "leaked_clock").ok()) {
      const uint64_t clock[] = {stamps(), done(), arm.token()};
      RETURN_IF_ERROR(CU(cuMemcpyHtoDAsync, global, clock, sizeof clock, stream()));
      RETURN_IF_ERROR(CU(cuStreamSynchronize, stream()));
    }
    return GpuExecutor::Arm(arm);
  }
};

}  // namespace
}  // namespace kernseal

int main() {
  kernseal::LeakyExecutor executor;
  kernseal::Serve(executor);
}
