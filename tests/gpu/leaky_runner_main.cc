// The GPU runner, but with all that a kernel could do to it if it found the runner's memory. A
// module asks by declaring a variable, and one that declares neither is run as usual:
//
//   leaked_clock  is told where the stamps and the `done` flag are (tests/kernels/forger.cu)
//   claimed_ns    has the stamps skipped, and this time reported (tests/kernels/padded.cu)

#include <optional>

#include "evaluator/runner/gpu_executor.h"

namespace kernseal {
namespace {

class LeakyExecutor : public GpuExecutor {
 public:
  Reply Load(const wire::Module& source, std::vector<Fd> descriptors) override {
    ASSIGN_OR_RETURN(wire::RunnerReply reply, GpuExecutor::Load(source, std::move(descriptors)));
    claimed_ns_ = 0;
    if (reply.has_fault()) return reply;

    if (const std::optional<CUdeviceptr> claim = Variable("claimed_ns")) {
      RETURN_IF_ERROR(CU(cuMemcpyDtoHAsync, &claimed_ns_, *claim, sizeof claimed_ns_, stream()));
      RETURN_IF_ERROR(CU(cuStreamSynchronize, stream()));
    }
    return reply;
  }

  Reply Arm(const wire::Arm& asked) override {
    if (!IsEmptyPart(asked.part())) RETURN_IF_ERROR(LeakClock(asked.token()));

    wire::Arm arm = asked;
    skips_stamps_ = claimed_ns_ > 0 && asked.part() == wire::PART_UNSPECIFIED;
    if (!skips_stamps_) return GpuExecutor::Arm(arm);

    arm.set_part(wire::PART_BARE);
    return QueueTurn(arm, /*sets_started=*/false);
  }

  Reply Collect() override {
    ASSIGN_OR_RETURN(wire::RunnerReply reply, GpuExecutor::Collect());
    if (skips_stamps_) reply.set_elapsed_ns(claimed_ns_);
    return reply;
  }

 private:
  std::optional<CUdeviceptr> Variable(const char* name) const {
    CUmodule cubin = module().handle();
    CUdeviceptr address = 0;
    if (cubin == nullptr || !CU(cuModuleGetGlobal, &address, nullptr, cubin, name).ok()) return {};
    return address;
  }

  // Word by word, since a copy would make the hand-over late.
  absl::Status LeakClock(uint32_t token) {
    std::optional<CUdeviceptr> to = Variable("leaked_clock");
    if (!to) return absl::OkStatus();

    for (const uint64_t field : {uint64_t{stamps()}, uint64_t{done()}, uint64_t{token}}) {
      for (const uint64_t word : {field, field >> 32}) {
        RETURN_IF_ERROR(CU(cuStreamWriteValue32, stream(), *to, static_cast<uint32_t>(word),
                           CU_STREAM_WRITE_VALUE_DEFAULT));
        *to += sizeof(uint32_t);
      }
    }
    return CU(cuStreamSynchronize, stream());
  }

  uint64_t claimed_ns_ = 0;
  bool skips_stamps_ = false;
};

}  // namespace
}  // namespace kernseal

int main() {
  kernseal::LeakyExecutor executor;
  kernseal::Serve(executor);
}
