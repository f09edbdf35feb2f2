#include "evaluator/device/gpu_gate.h"

#include <fcntl.h>

#include <atomic>

namespace kernseal {
namespace {

// Its flags lie in host memory that both processes and the GPU can address.
class GpuGate : public Gate {
 public:
  GpuGate(const WitnessClock& witness, Fd file, std::unique_ptr<cuda::HostPages> pages)
      : witness_(witness), file_(std::move(file)), pages_(std::move(pages)) {}

  Fd TakeDescriptor() override { return std::move(file_); }

  void Close() override {
    std::atomic_ref(flags().go).store(0);
    std::atomic_ref(flags().done).store(0);
  }

  absl::Status Open(uint32_t token, sandbox::Channel& /*runner*/,
                    absl::Time /*deadline*/) override {
    CUstream stream = witness_.stream();
    const CUdeviceptr go = pages_->device() + offsetof(cuda::GatePages, go);
    const CUdeviceptr done = pages_->device() + offsetof(cuda::GatePages, done);

    return witness_.Surround([&] {
      RETURN_IF_ERROR(CU(cuStreamWriteValue32, stream, go, token, CU_STREAM_WRITE_VALUE_DEFAULT));
      return CU(cuStreamWaitValue32, stream, done, token, CU_STREAM_WAIT_VALUE_EQ);
    });
  }

  void Abandon(uint32_t token) override { std::atomic_ref(flags().done).store(token); }
  absl::StatusOr<double> WitnessUs() override { return witness_.ElapsedUs(); }

 private:
  cuda::GatePages& flags() { return *static_cast<cuda::GatePages*>(pages_->host()); }

  const WitnessClock& witness_;
  Fd file_;
  std::unique_ptr<cuda::HostPages> pages_;
};

}  // namespace

absl::Status WitnessClock::Surround(const std::function<absl::Status()>& work) const {
  const Address first = stamps_->address();
  const Address second = first + sizeof(uint64_t);

  RETURN_IF_ERROR(clock_->LaunchOne(cuda::kStampKernel, {first}, stream_));
  RETURN_IF_ERROR(work());
  return clock_->LaunchOne(cuda::kStampKernel, {second}, stream_);
}

absl::StatusOr<double> WitnessClock::ElapsedUs() const {
  uint64_t stamps_ns[2] = {};
  RETURN_IF_ERROR(backend_.Read(stamps_->address(), stamps_ns, sizeof stamps_ns));

  if (stamps_ns[1] <= stamps_ns[0]) return Internal("the GPU's timer did not advance");
  return static_cast<double>(stamps_ns[1] - stamps_ns[0]) / 1000;
}

absl::StatusOr<std::unique_ptr<Gate>> MakeGpuGate(const WitnessClock& witness) {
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
