#include "evaluator/device/backend_device.h"

#include "absl/cleanup/cleanup.h"
#include "absl/time/clock.h"
#include "base/limits.h"
#include "evaluator/device/case_memory.h"
#include "evaluator/device/library_runners.h"
#include "evaluator/device/side_runner.h"

namespace kernseal {
namespace {

class BackendDevice : public Device {
 public:
  BackendDevice(std::unique_ptr<Backend> backend, const sandbox::Sandbox& sandbox,
                const PyTorchSetting& pytorch, OracleMaker make_oracle)
      : backend_(std::move(backend)),
        make_oracle_(make_oracle),
        info_(backend_->info()),
        libraries_(*backend_),
        pool_(sandbox, backend_->Recipe()),
        pytorch_(*backend_, sandbox, pytorch),
        library_runners_(*backend_, sandbox, pytorch) {
    info_.pytorch = pytorch.found;
    info_.has_triton = pytorch.has_triton;
    info_.has_tilelang = pytorch.has_tilelang;
    if (pytorch.found.ok()) {
      absl::StrAppend(info_.description.mutable_software(), ", ", pytorch.version);
    }
  }

  absl::Status Start(ModulePointer judge_kernels) {
    pool_.Replenish();
    RETURN_IF_ERROR(Acquire());
    const absl::Cleanup release = [this] { Release().IgnoreError(); };

    ASSIGN_OR_RETURN(kernels_, JudgeKernels::Load(*backend_, std::move(judge_kernels)));
    if (emulated()) return absl::OkStatus();

    // Proves that a confined runner can use the device, and that the contexts hand it to each
    // other.
    return PlayEmptyTurn({}).status();
  }

  const DeviceInfo& info() const override { return info_; }

  absl::Status Acquire() override { return backend_->Acquire(); }

  absl::Status Release() override {
    pool_.Replenish();
    pytorch_.Replenish();
    library_runners_.Replenish();
    return backend_->Release();
  }

  void ExpectRunner(const wire::Module& module) override {
    if (CallsLibrary(module)) library_runners_.Expect();
  }

  absl::StatusOr<std::unique_ptr<Runner>> StartRunner(ModulePointer module, bool trusted) override {
    if (trusted && module->pytorch()) {
      ASSIGN_OR_RETURN(auto connection, pytorch_.Baseline());
      return MakePyTorchBaselineRunner(*backend_, std::move(connection));
    }

    ASSIGN_OR_RETURN(auto connection, ConnectionFor(*module, trusted && !emulated()));
    return MakeSideRunner(*backend_, std::move(connection), std::move(module));
  }

  absl::StatusOr<LoadedCase> LoadCase(const Problem& problem,
                                      const CompiledCase& compiled) override {
    ASSIGN_OR_RETURN(auto memory,
                     CaseMemory::Allocate(*backend_, kernels_, problem, compiled.shape));

    const OracleTools tools{*backend_, kernels_, libraries_, pytorch_};
    ASSIGN_OR_RETURN(auto oracle, make_oracle_(tools, problem, compiled, memory->for_oracle()));
    return LoadedCase{std::move(memory), std::move(oracle)};
  }

  absl::Status DiscardMemory() override { return backend_->DiscardMemory(); }
  absl::Status UnpinCache() override { return backend_->UnpinCache(); }
  absl::Status FlushCache() override { return backend_->FlushCache(); }
  absl::Status HoldLoad(absl::Duration duration) override { return backend_->HoldLoad(duration); }
  absl::Status Finish() override { return backend_->Finish(); }
  v1::Telemetry ReadTelemetry() override { return backend_->ReadTelemetry(); }

  void Quiesce() override {
    pool_.Quiesce();
    pytorch_.Quiesce();
    library_runners_.Quiesce();
    pool_.recipe().card->AwaitCalm(absl::Now() + limits::kCalmTime);
  }

  absl::StatusOr<Clocks> PlayEmptyTurn(const Turn& turn) override {
    ASSIGN_OR_RETURN(auto connection, TrustedConnection());
    const std::unique_ptr<Runner> runner =
        MakeSideRunner(*backend_, std::move(connection), nullptr);
    return PlayEmptyTurnIn(*runner, turn);
  }

  absl::StatusOr<Clocks> PlayEmptyTurnIn(Runner& runner, const Turn& turn) override {
    ASSIGN_OR_RETURN(const std::optional<wire::Fault> fault, LaunchNothing(runner, turn));
    if (fault) return Internal("an empty turn failed: ", fault->message());
    return runner.ReadClocks();
  }

 private:
  using Connection = absl::StatusOr<std::shared_ptr<RunnerConnection>>;

  bool emulated() const { return info_.target.emulated(); }

  static bool CallsLibrary(const wire::Module& module) {
    return !module.library_precision().empty();
  }

  Connection ConnectionFor(const wire::Module& module, bool warm) {
    if (!CallsLibrary(module)) return warm ? TrustedConnection() : NewConnection();
    return warm ? library_runners_.WithoutKernels() : library_runners_.New();
  }

  Connection NewConnection() { return RunnerConnection::Open(pool_, *backend_); }

  Connection TrustedConnection() {
    if (trusted_ == nullptr || !trusted_->alive()) {
      ASSIGN_OR_RETURN(trusted_, NewConnection());
    }
    return trusted_;
  }

  // The hand-over must meet the GPU as a real turn does: after the load, and after the flush.
  MaybeFault LaunchNothing(Runner& runner, const Turn& turn) {
    RETURN_IF_ERROR(runner.Arm(turn.bare() ? wire::PART_BARE_NOTHING : wire::PART_NOTHING));
    RETURN_IF_ERROR(HoldLoad(turn.load));
    RETURN_IF_ERROR(FlushCache());

    RETURN_IF_FAULT(runner.OpenGate(limits::kEmptyTurnTime, turn.end_stamp));
    return runner.AwaitEnd();
  }

  const std::unique_ptr<Backend> backend_;
  const OracleMaker make_oracle_;
  DeviceInfo info_;
  JudgeKernels kernels_;
  LibraryCache libraries_;
  RunnerPool pool_;
  PyTorchProcesses pytorch_;
  LibraryRunners library_runners_;
  // Stays warm, and never holds submitted code.
  std::shared_ptr<RunnerConnection> trusted_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Device>> MakeDevice(std::unique_ptr<Backend> backend,
                                                   const sandbox::Sandbox& sandbox,
                                                   ModulePointer judge_kernels,
                                                   const PyTorchSetting& pytorch,
                                                   OracleMaker make_oracle) {
  auto device = std::make_unique<BackendDevice>(std::move(backend), sandbox, pytorch, make_oracle);
  RETURN_IF_ERROR(device->Start(std::move(judge_kernels)));
  return device;
}

}  // namespace kernseal
