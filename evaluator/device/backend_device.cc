#include "evaluator/device/backend_device.h"

#include "absl/cleanup/cleanup.h"
#include "evaluator/device/stage.h"

namespace kernseal {
namespace {

class BackendDevice : public Device {
 public:
  BackendDevice(std::unique_ptr<Backend> backend, const sandbox::Sandbox& sandbox,
                const PyTorchSetting& pytorch)
      : backend_(std::move(backend)),
        info_(backend_->info()),
        libraries_(*backend_),
        pool_(sandbox, backend_->Recipe()),
        pytorch_(*backend_, sandbox, pytorch) {
    info_.pytorch = pytorch.found;
    if (pytorch.found.ok())
      absl::StrAppend(info_.description.mutable_software(), ", ", pytorch.version);
  }

  absl::Status Start(ModulePointer judge_kernels) {
    pool_.Replenish();
    RETURN_IF_ERROR(Acquire());
    const absl::Cleanup release = [this] { Release().IgnoreError(); };
    ASSIGN_OR_RETURN(kernels_, JudgeKernels::Load(*backend_, std::move(judge_kernels)));
    // Proves that a confined runner can use the device, and that the two contexts hand it to each
    // other.
    return info().target.emulated() ? absl::OkStatus() : PlayEmptyTurn({}).status();
  }

  const DeviceInfo& info() const override { return info_; }

  absl::Status Acquire() override { return backend_->Acquire(); }

  absl::Status Release() override {
    pool_.Replenish();
    for (RunnerPool* pool : pytorch_.pools()) pool->Replenish();
    return backend_->Release();
  }

  absl::StatusOr<std::unique_ptr<Runner>> StartRunner(ModulePointer module, bool trusted) override {
    auto runner = std::make_unique<ProcessRunner>();
    if (trusted && module->pytorch()) {
      ASSIGN_OR_RETURN(runner->process, pytorch_.Runner());
      return runner;
    }
    runner->unloaded = std::move(module);
    if (trusted && !info().target.emulated()) {
      RETURN_IF_ERROR(KeepTrustedRunner());
      runner->process = trusted_;
    } else {
      ASSIGN_OR_RETURN(runner->process, RunnerProcess::Start(pool_, *backend_));
    }
    return runner;
  }

  absl::StatusOr<std::unique_ptr<Stage>> Prepare(const Problem& problem,
                                                 const PreparedCase& prepared) override {
    return MakeStage({*backend_, kernels_, libraries_, pytorch_}, problem, prepared);
  }

  absl::Status DiscardMemory() override { return backend_->DiscardMemory(); }

  void Quiesce() override {
    pool_.Quiesce();
    for (RunnerPool* pool : pytorch_.pools()) pool->Quiesce();
  }

  absl::StatusOr<Clocks> PlayEmptyTurn(absl::Duration load) override {
    RETURN_IF_ERROR(KeepTrustedRunner());
    RETURN_IF_ERROR(trusted_->Arm(wire::PART_NOTHING));
    RETURN_IF_ERROR(backend_->HoldLoad(load));
    RETURN_IF_ERROR(backend_->FlushCache());
    ASSIGN_OR_RETURN(wire::RunnerReply reply, trusted_->Go(absl::Seconds(10)));
    if (!reply.has_fault()) {
      ASSIGN_OR_RETURN(reply, trusted_->Collect());
    }
    if (reply.has_fault()) return Internal("an empty turn failed: ", reply.fault().message());
    ASSIGN_OR_RETURN(const double witness_us, trusted_->gate().WitnessUs());
    return Clocks{static_cast<double>(reply.elapsed_ns()) / 1000, witness_us};
  }

  v1::Telemetry ReadTelemetry() override { return backend_->ReadTelemetry(); }

 private:
  absl::Status KeepTrustedRunner() {
    if (trusted_ != nullptr && trusted_->alive()) return absl::OkStatus();
    ASSIGN_OR_RETURN(trusted_, RunnerProcess::Start(pool_, *backend_));
    return absl::OkStatus();
  }

  const std::unique_ptr<Backend> backend_;
  DeviceInfo info_;
  JudgeKernels kernels_;
  LibraryCache libraries_;
  RunnerPool pool_;
  PyTorch pytorch_;
  // Stays warm, and never holds submitted code.
  std::shared_ptr<RunnerProcess> trusted_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Device>> MakeDevice(std::unique_ptr<Backend> backend,
                                                   const sandbox::Sandbox& sandbox,
                                                   ModulePointer judge_kernels,
                                                   const PyTorchSetting& pytorch) {
  auto device = std::make_unique<BackendDevice>(std::move(backend), sandbox, pytorch);
  RETURN_IF_ERROR(device->Start(std::move(judge_kernels)));
  return device;
}

}  // namespace kernseal
