#include "evaluator/device/gpu_gate.h"

#include <fcntl.h>

#include <atomic>

namespace kernseal {
namespace {

// Its flags lie in host memory that both processes and the GPU can address.
class GpuGate : public Gate {
 public:
  GpuGate(WitnessClock& witness, Fd file, std::unique_ptr<cuda::HostPages> pages)
      : witness_(witness), file_(std::move(file)), pages_(std::move(pages)) {}

  Fd TakeDescriptor() override { return std::move(file_); }

  void Close() override {
    std::atomic_ref(flags().go).store(0);
    std::atomic_ref(flags().started).store(0);
    std::atomic_ref(flags().done).store(0);
  }

  absl::Status Open(uint32_t token, EndStamp end_stamp, sandbox::Channel& /*runner*/,
                    absl::Time /*deadline*/) override {
    CUstream stream = witness_.stream();
    const CUdeviceptr go = pages_->device() + offsetof(cuda::GatePages, go);
    const CUdeviceptr done = pages_->device() + offsetof(cuda::GatePages, done);

    const bool has_keeper = end_stamp != EndStamp::kJudge;
    const size_t keepers_flag = end_stamp == EndStamp::kReadyKeeper
                                    ? offsetof(cuda::GatePages, started)
                                    : offsetof(cuda::GatePages, done);

    const auto hand_over = [&] {
      RETURN_IF_ERROR(CU(cuStreamWriteValue32, stream, go, token, CU_STREAM_WRITE_VALUE_DEFAULT));
      if (has_keeper) RETURN_IF_ERROR(witness_.AwaitKeeper(*pages_, keepers_flag, token));
      return CU(cuStreamWaitValue32, stream, done, token, CU_STREAM_WAIT_VALUE_EQ);
    };
    const auto turn = [&] {
      RETURN_IF_ERROR(witness_.Surround(hand_over));
      return CU(cuStreamWriteValue32, stream, go, 0, CU_STREAM_WRITE_VALUE_DEFAULT);
    };
    return has_keeper ? witness_.AtOnce(turn) : turn();
  }

  void Abandon(uint32_t token) override {
    std::atomic_ref(flags().started).store(token);
    std::atomic_ref(flags().done).store(token);
  }

  absl::StatusOr<Clocks> ReadWitness() override { return witness_.Read(); }

 private:
  cuda::GatePages& flags() { return *static_cast<cuda::GatePages*>(pages_->host()); }

  WitnessClock& witness_;
  Fd file_;
  std::unique_ptr<cuda::HostPages> pages_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Gate>> MakeGpuGate(WitnessClock& witness) {
  ASSIGN_OR_RETURN(Fd file, FixedSizeMemoryFile(sizeof(cuda::GatePages)));
  ASSIGN_OR_RETURN(auto pages, cuda::HostPages::Map(file.get(), sizeof(cuda::GatePages)));
  return std::make_unique<GpuGate>(witness, std::move(file), std::move(pages));
}

absl::StatusOr<Fd> FixedSizeMemoryFile(size_t bytes) {
  ASSIGN_OR_RETURN(Fd file, MemoryFile(std::string(bytes, '\0')));
  if (fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    return SystemError("cannot seal the gate");
  }
  return file;
}

}  // namespace kernseal
