#include "evaluator/device/cpu_backend.h"

#include <cuda.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

#include "base/limits.h"
#include "evaluator/emulator/emulator.h"
#include "evaluator/launch/nominal_target.h"

namespace kernseal {
namespace {

constexpr uint64_t kPageBytes = 4096;

// A launcher is told of a Hopper GPU with few SMs and little memory.
constexpr int kSmCount = 4;
constexpr uint64_t kMemoryBytes = 1 * limits::kGiB;
constexpr int kCapability = 90;

wire::Target EmulatedTarget() {
  wire::Target target = NominalTarget(kCapability);
  target.set_name("CPU emulation");
  target.set_emulated(true);

  target.set_sm_count(kSmCount);
  target.set_memory_bytes(kMemoryBytes);
  target.set_max_shared_bytes(kernseal_emulation::kMaxSharedBytes);
  target.set_max_scratch_bytes(limits::kEmulatedScratchBytes);

  auto& attributes = *target.mutable_attributes();
  attributes[CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = kSmCount;
  attributes[CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN] = target.max_shared_bytes();
  return target;
}

// Fixes the file's size. No descriptor of an input can then be written or mapped for writing, but
// the judge's mapping stays as it is.
absl::Status SealFile(const Fd& file, Sharing sharing) {
  int seals = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL;
  if (sharing == Sharing::kReadOnly) seals |= F_SEAL_FUTURE_WRITE;

  if (fcntl(file.get(), F_ADD_SEALS, seals) != 0) return SystemError("cannot seal a tensor");
  return absl::OkStatus();
}

// A memory file, and the judge's mapping of it.
class CpuBuffer : public Buffer {
 public:
  CpuBuffer(Fd file, std::unique_ptr<emulator::Mapping> mapping, uint64_t bytes, Sharing sharing)
      : file_(std::move(file)), mapping_(std::move(mapping)), bytes_(bytes), sharing_(sharing) {}

  Address address() const override { return mapping_->address(); }
  uint64_t bytes() const override { return bytes_; }
  int descriptor() const override { return file_.get(); }
  Sharing sharing() const override { return sharing_; }

 private:
  Fd file_;
  std::unique_ptr<emulator::Mapping> mapping_;
  uint64_t bytes_;
  Sharing sharing_;
};

class CpuLibrary : public Library {
 public:
  explicit CpuLibrary(std::unique_ptr<emulator::Kernels> kernels) : kernels_(std::move(kernels)) {}

  absl::Status Launch(const wire::Launch& launch, std::span<const Address> tensors) override {
    const Addresses addresses{.tensors = {tensors.begin(), tensors.end()}};
    const std::optional<emulator::Failure> failure = kernels_->Launch(launch, addresses);
    return failure ? Internal(failure->message) : absl::OkStatus();
  }

 private:
  std::unique_ptr<emulator::Kernels> kernels_;
};

// Each flag is one byte through a socket pair. Nothing is queued, so Open itself waits.
class CpuGate : public Gate {
 public:
  CpuGate(Fd judge_end, Fd runner_end)
      : judge_end_(std::move(judge_end)), runner_end_(std::move(runner_end)) {}

  Fd TakeDescriptor() override { return std::move(runner_end_); }
  void Close() override {}
  void Abandon(uint32_t /*token*/) override {}
  absl::StatusOr<Clocks> ReadWitness() override { return Clocks(); }

  // A runner that is dead or late is found out when its reply is due.
  absl::Status Open(uint32_t /*token*/, EndStamp /*end_stamp*/, sandbox::Channel& runner,
                    absl::Time deadline) override {
    char flag = 'g';
    send(judge_end_.get(), &flag, 1, MSG_NOSIGNAL | MSG_DONTWAIT);

    absl::Status waited = runner.Await(judge_end_.get(), POLLIN, deadline);
    if (IsDisturbed(waited)) return waited;

    recv(judge_end_.get(), &flag, 1, MSG_DONTWAIT);
    return absl::OkStatus();
  }

 private:
  Fd judge_end_;
  Fd runner_end_;
};

class CpuBackend : public Backend {
 public:
  CpuBackend(const sandbox::Sandbox& sandbox, const Toolkit& toolkit)
      : runner_program_(sandbox.installation().Helper("kernseal-cpu-runner")) {
    info_.target = EmulatedTarget();

    info_.description.set_name(info_.target.name());
    info_.description.set_architecture(info_.target.architecture());
    info_.description.set_emulated(true);
    info_.description.set_software(toolkit.Versions());
    info_.description.set_confinement(sandbox.level().Name());
  }

  const DeviceInfo& info() const override { return info_; }

  RunnerRecipe Recipe() const override {
    return {.command = {runner_program_},
            .policy = {.memory_bytes = limits::kEmulatedRunnerAddressSpace,
                       .private_bytes = limits::kEmulatedRunnerMemory}};
  }

  absl::Status Acquire() override { return absl::OkStatus(); }
  absl::Status Release() override { return absl::OkStatus(); }

  // Buffers are never reused, since a runner could keep its mapping of one.
  absl::StatusOr<std::unique_ptr<Buffer>> Allocate(uint64_t bytes, Sharing sharing) override {
    const uint64_t size = (bytes + kPageBytes - 1) / kPageBytes * kPageBytes;
    ASSIGN_OR_RETURN(Fd file, MemoryFile());
    if (ftruncate(file.get(), static_cast<off_t>(size)) != 0) {
      return SystemError("cannot allocate a tensor");
    }

    ASSIGN_OR_RETURN(auto mapping, emulator::Mapping::Create(file.get(), size, /*writable=*/true));
    RETURN_IF_ERROR(SealFile(file, sharing));
    return std::make_unique<CpuBuffer>(std::move(file), std::move(mapping), size, sharing);
  }

  absl::Status DiscardMemory() override { return absl::OkStatus(); }

  absl::StatusOr<std::unique_ptr<Library>> Load(const wire::Module& module) override {
    ASSIGN_OR_RETURN(Fd file, MemoryFile(module.host_libraries(0)));
    ASSIGN_OR_RETURN(auto kernels, emulator::Kernels::Load(std::move(file)));
    return std::make_unique<CpuLibrary>(std::move(kernels));
  }

  absl::StatusOr<std::unique_ptr<Gate>> MakeGate() override {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
      return SystemError("socketpair");
    }
    return std::make_unique<CpuGate>(Fd(ends[0]), Fd(ends[1]));
  }

  absl::Status Fill(Address address, uint8_t value, uint64_t bytes) override {
    std::memset(reinterpret_cast<void*>(address), value, bytes);
    return absl::OkStatus();
  }

  absl::Status Finish() override { return absl::OkStatus(); }

  absl::Status Write(Address address, const std::string& bytes) override {
    std::ranges::copy(bytes, reinterpret_cast<char*>(address));
    return absl::OkStatus();
  }

  absl::Status Read(Address address, void* to, size_t bytes) override {
    std::memcpy(to, reinterpret_cast<const void*>(address), bytes);
    return absl::OkStatus();
  }

  // Nothing is timed, so caches and clocks do not matter.
  absl::Status UnpinCache() override { return absl::OkStatus(); }
  absl::Status FlushCache() override { return absl::OkStatus(); }
  absl::Status WarmCache(Address /*address*/, uint64_t /*bytes*/) override {
    return absl::OkStatus();
  }
  absl::Status HoldLoad(absl::Duration /*duration*/) override { return absl::OkStatus(); }
  v1::Telemetry ReadTelemetry() override { return {}; }

 private:
  std::string runner_program_;
  DeviceInfo info_;
};

}  // namespace

std::unique_ptr<Backend> MakeCpuBackend(const sandbox::Sandbox& sandbox, const Toolkit& toolkit) {
  return std::make_unique<CpuBackend>(sandbox, toolkit);
}

}  // namespace kernseal
