// The GPU runner, but it tells a kernel where the stamps and the `done` flag are, as if the kernel
// had found them. A module that wants to know declares `leaked_clock` (see
// tests/kernels/forger.cu).

#include "evaluator/runner/gpu_executor.h"

namespace kernseal {
namespace {

class LeakyExecutor : public GpuExecutor {
 public:
  Reply Arm(const wire::Arm& arm) override {
    if (arm.part() != wire::PART_NOTHING) RETURN_IF_ERROR(LeakClock(arm));
    return GpuExecutor::Arm(arm);
  }

 private:
  // Does nothing for a module that does not ask.
  absl::Status LeakClock(const wire::Arm& arm) {
    CUmodule cubin = module().handle();
    if (cubin == nullptr) return absl::OkStatus();

    CUdeviceptr variable = 0;
    const absl::Status declared = CU(cuModuleGetGlobal, &variable, nullptr, cubin, "leaked_clock");
    if (!declared.ok()) return absl::OkStatus();

    const uint64_t clock[] = {stamps(), done(), arm.token()};
    RETURN_IF_ERROR(CU(cuMemcpyHtoDAsync, variable, clock, sizeof clock, stream()));
    return CU(cuStreamSynchronize, stream());
  }
};

}  // namespace
}  // namespace kernseal

int main() {
  kernseal::LeakyExecutor executor;
  kernseal::Serve(executor);
}
