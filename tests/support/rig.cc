#include "tests/support/rig.h"

#include <iostream>
#include <utility>

#include "base/limits.h"
#include "evaluator/device/backend_device.h"
#include "evaluator/oracle/pack_oracle.h"
#include "evaluator/problem/catalogue.h"

namespace kernseal {
namespace {

// Each of these classes owns the real thing. The calls that a test can tamper with come first, and
// the rest are only passed on.

class TamperedLibrary : public Library {
 public:
  TamperedLibrary(std::unique_ptr<Library> real, wire::Module module, const Tampering& tampering)
      : real_(std::move(real)), module_(std::move(module)), tampering_(tampering) {}

  absl::Status Launch(const wire::Launch& launch, std::span<const Address> tensors) override {
    const std::string& name = module_.kernels(static_cast<int>(launch.kernel())).expression();
    const bool is_skipped = tampering_.before_kernel && !tampering_.before_kernel(name);
    if (is_skipped) return absl::OkStatus();
    return real_->Launch(launch, tensors);
  }

 private:
  std::unique_ptr<Library> real_;
  wire::Module module_;
  const Tampering& tampering_;
};

class TamperedBackend : public Backend {
 public:
  TamperedBackend(std::unique_ptr<Backend> real, const Tampering& tampering)
      : real_(std::move(real)), tampering_(tampering) {}

  RunnerRecipe Recipe() const override {
    RunnerRecipe recipe = real_->Recipe();
    if (!info().target.emulated()) {
      recipe.command = {Installation::OfThisProgram().Helper("kernseal-leaky-runner")};
    }
    return recipe;
  }

  absl::StatusOr<std::unique_ptr<Buffer>> Allocate(uint64_t bytes, Sharing sharing) override {
    if (tampering_.before_allocation) tampering_.before_allocation(bytes);
    if (tampering_.writable_inputs && sharing == Sharing::kReadOnly) sharing = Sharing::kWritable;
    return real_->Allocate(bytes, sharing);
  }

  absl::StatusOr<std::unique_ptr<Library>> Load(const wire::Module& module) override {
    ASSIGN_OR_RETURN(auto library, real_->Load(module));
    return std::make_unique<TamperedLibrary>(std::move(library), module, tampering_);
  }

  absl::Status Fill(Address address, uint8_t value, uint64_t bytes) override {
    if (tampering_.zeros_for_poison && value == kPoison) value = 0;
    return real_->Fill(address, value, bytes);
  }

  absl::Status FlushCache() override {
    if (tampering_.no_flush) return absl::OkStatus();
    return real_->FlushCache();
  }

  const DeviceInfo& info() const override { return real_->info(); }
  absl::Status Acquire() override { return real_->Acquire(); }
  absl::Status Release() override { return real_->Release(); }
  absl::Status DiscardMemory() override { return real_->DiscardMemory(); }
  absl::StatusOr<std::unique_ptr<Gate>> MakeGate() override { return real_->MakeGate(); }
  absl::Status Finish() override { return real_->Finish(); }
  absl::Status Write(Address address, const std::string& bytes) override {
    return real_->Write(address, bytes);
  }
  absl::Status Read(Address address, void* to, size_t bytes) override {
    return real_->Read(address, to, bytes);
  }
  absl::Status UnpinCache() override { return real_->UnpinCache(); }
  absl::Status WarmCache(Address address, uint64_t bytes) override {
    return real_->WarmCache(address, bytes);
  }
  absl::Status HoldLoad(absl::Duration duration) override { return real_->HoldLoad(duration); }
  v1::Telemetry ReadTelemetry() override { return real_->ReadTelemetry(); }

 private:
  std::unique_ptr<Backend> real_;
  const Tampering& tampering_;
};

class TamperedOracle : public Oracle {
 public:
  TamperedOracle(std::unique_ptr<Oracle> real, const Tampering& tampering)
      : real_(std::move(real)), tampering_(tampering) {}

  absl::Status DrawInputs(const Turn& planned) override {
    Turn turn = planned;
    if (tampering_.before_drawing) tampering_.before_drawing(turn);
    return real_->DrawInputs(turn);
  }

  absl::Status CheckOutputs(const Turn& turn, TurnResult& result) override {
    RETURN_IF_ERROR(real_->CheckOutputs(turn, result));
    if (tampering_.after_check) tampering_.after_check(result.check);
    return absl::OkStatus();
  }

 private:
  std::unique_ptr<Oracle> real_;
  const Tampering& tampering_;
};

class TamperedRunner : public Runner {
 public:
  TamperedRunner(std::unique_ptr<Runner> real, const Tampering& tampering)
      : real_(std::move(real)), tampering_(tampering) {}

  absl::StatusOr<Clocks> ReadClocks() override {
    ASSIGN_OR_RETURN(Clocks clocks, real_->ReadClocks());
    if (tampering_.after_clocks) tampering_.after_clocks(clocks);
    return clocks;
  }

  MaybeFault Load(absl::Duration limit) override { return real_->Load(limit); }
  MaybeFault Bind(const wire::Bind& bind, const std::vector<int>& descriptors) override {
    return real_->Bind(bind, descriptors);
  }
  uint64_t WantedWorkspace() const override { return real_->WantedWorkspace(); }
  absl::Status Arm(wire::Part part) override { return real_->Arm(part); }
  MaybeFault OpenGate(absl::Duration limit, EndStamp end_stamp) override {
    return real_->OpenGate(limit, end_stamp);
  }
  MaybeFault AwaitEnd() override { return real_->AwaitEnd(); }
  std::vector<double> StepTimes() const override { return real_->StepTimes(); }
  std::vector<int> OverwrittenUploads() const override { return real_->OverwrittenUploads(); }
  absl::Duration TakeOwnTime() override { return real_->TakeOwnTime(); }
  bool is_pytorch_baseline() const override { return real_->is_pytorch_baseline(); }
  MaybeFault DeliverResults() override { return real_->DeliverResults(); }
  std::string Output() const override { return real_->Output(); }
  std::string Library() const override { return real_->Library(); }

 private:
  std::unique_ptr<Runner> real_;
  const Tampering& tampering_;
};

class TamperedDevice : public Device {
 public:
  TamperedDevice(std::unique_ptr<Device> real, const Tampering& tampering)
      : real_(std::move(real)), tampering_(tampering) {}

  absl::StatusOr<LoadedCase> LoadCase(const Problem& problem,
                                      const CompiledCase& compiled) override {
    ASSIGN_OR_RETURN(LoadedCase loaded, real_->LoadCase(problem, compiled));
    loaded.oracle = std::make_unique<TamperedOracle>(std::move(loaded.oracle), tampering_);
    return loaded;
  }

  absl::StatusOr<std::unique_ptr<Runner>> StartRunner(ModulePointer module, bool trusted) override {
    ASSIGN_OR_RETURN(auto runner, real_->StartRunner(module, trusted));
    return std::make_unique<TamperedRunner>(std::move(runner), tampering_);
  }

  const DeviceInfo& info() const override { return real_->info(); }
  absl::Status Acquire() override { return real_->Acquire(); }
  absl::Status Release() override { return real_->Release(); }
  absl::Status DiscardMemory() override { return real_->DiscardMemory(); }
  absl::Status UnpinCache() override { return real_->UnpinCache(); }
  absl::Status FlushCache() override { return real_->FlushCache(); }
  absl::Status HoldLoad(absl::Duration duration) override { return real_->HoldLoad(duration); }
  absl::Status Finish() override { return real_->Finish(); }
  void Quiesce() override { real_->Quiesce(); }
  absl::StatusOr<Clocks> PlayEmptyTurn(const Turn& turn) override {
    return real_->PlayEmptyTurn(turn);
  }
  absl::StatusOr<Clocks> PlayEmptyTurnIn(Runner& runner, const Turn& turn) override {
    return real_->PlayEmptyTurnIn(runner, turn);
  }
  v1::Telemetry ReadTelemetry() override { return real_->ReadTelemetry(); }

 private:
  std::unique_ptr<Device> real_;
  const Tampering& tampering_;
};

class TamperedFrontEnd : public FrontEnd {
 public:
  TamperedFrontEnd(std::unique_ptr<FrontEnd> real, const Tampering& tampering)
      : real_(std::move(real)), tampering_(tampering) {}

  absl::StatusOr<Build> Compile(const BuildRequest& request) override {
    const bool is_submitted = request.origin != Origin::kTrusted;
    if (tampering_.compile && is_submitted) return tampering_.compile(*real_, request);
    return real_->Compile(request);
  }

 private:
  std::unique_ptr<FrontEnd> real_;
  const Tampering& tampering_;
};

v1::SourceFile KernelFile(const std::string& source) {
  v1::SourceFile file;
  file.set_name("kernel.cu");
  file.set_content(source);
  return file;
}

// Only the tests on a GPU use Python.
EvaluatorOptions OptionsFor(const std::string& gpu_uuid) {
  EvaluatorOptions options;
  options.gpu_uuid = gpu_uuid;
  options.allow_inspection = true;
  options.cache_folder = Installation::OfThisProgram().root() / "test-cache";
  if (!gpu_uuid.empty()) options.python = FindProgram("python3");
  return options;
}

}  // namespace

Problem LoadPack(const std::string& name) {
  const Installation installation = Installation::OfThisProgram();
  const fs::path shipped = installation.Data("kernels") / name;
  const fs::path folder = Exists(shipped) ? shipped : installation.Data("test_packs") / name;
  return Must(LoadProblem(folder));
}

std::string TestKernel(const std::string& name) {
  const fs::path path = Installation::OfThisProgram().Data("test_kernels") / name;
  return Must(ReadFile(path, limits::kSmallFileBytes));
}

v1::Submission SubmissionOf(const std::string& source, const std::string& old_source) {
  v1::Submission submission;
  *submission.add_files() = KernelFile(source);
  if (!old_source.empty()) *submission.add_old_files() = KernelFile(old_source);
  return submission;
}

int Summarize(const char* program, int code) {
  if (GTEST_FLAG_GET(list_tests)) return code;

  const testing::UnitTest& run = *testing::UnitTest::GetInstance();
  std::cout << program << ": " << run.successful_test_count() << " passed, "
            << run.failed_test_count() << " failed, " << run.skipped_test_count() << " skipped\n";
  return code;
}

std::unique_ptr<Rig> Rig::Open(const std::string& gpu_uuid) {
  auto rig = std::make_unique<Rig>();
  EvaluatorParts parts = Must(OpenParts(OptionsFor(gpu_uuid)));

  auto backend = std::make_unique<TamperedBackend>(std::move(parts.backend), rig->tampering);
  std::unique_ptr<Device> real_device = Must(MakeDevice(
      std::move(backend), parts.sandbox, parts.judge_kernels, parts.pytorch, MakePackOracle));
  auto device = std::make_unique<TamperedDevice>(std::move(real_device), rig->tampering);
  auto front_end = std::make_unique<TamperedFrontEnd>(std::move(parts.front_end), rig->tampering);

  rig->front_end = front_end.get();
  rig->device = device.get();
  rig->evaluator = std::make_unique<Evaluator>(std::move(front_end), std::move(device),
                                               parts.make_front_end, parts.inspector);
  return rig;
}

}  // namespace kernseal
