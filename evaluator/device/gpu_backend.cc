#include "evaluator/device/gpu_backend.h"

#include <cstdlib>
#include <cstring>
#include <functional>
#include <future>

#include "absl/cleanup/cleanup.h"
#include "absl/time/clock.h"
#include "base/limits.h"
#include "evaluator/device/gpu_buffers.h"
#include "evaluator/device/gpu_gate.h"
#include "evaluator/device/gpu_survey.h"
#include "evaluator/device/hosts.h"
#include "evaluator/device/nvml.h"

namespace kernseal {
namespace {

// A flush reads this many times the size of L2.
constexpr uint64_t kFlushMultiple = 4;
constexpr uint8_t kFlushByte = 0x5A;

// Keeps the sign and the low bits of two bf16 operands, so that sums stay finite.
constexpr uint64_t kLoadOperandMask = 0xBFFFBFFF;
constexpr uint64_t kLoadBlocksForEachSm = 2;

// Started ahead of need: one for each side of an evaluation.
constexpr size_t kSpareRunners = 2;

struct OwnModules {
  // clock.cu.
  ModulePointer clock;
  // gpu.cu.
  ModulePointer kernels;
};

// The two compile side by side.
absl::StatusOr<OwnModules> CompileOwnModules(FrontEnd& front_end,
                                             const Installation& installation) {
  auto compiling = std::async(std::launch::async, [&] {
    return CompileOwnKernels(front_end, installation, "gpu.cu", GpuKernelNames());
  });

  OwnModules modules;
  ASSIGN_OR_RETURN(modules.clock,
                   CompileOwnKernels(front_end, installation, "clock.cu", {"Stamp", "Publish"}));
  ASSIGN_OR_RETURN(modules.kernels, compiling.get());
  return modules;
}

// It lacks only the clock, which Start compiles. `node` is the GPU's device node.
RunnerRecipe RecipeFor(const std::string& uuid, const std::string& node,
                       const sandbox::Sandbox& sandbox, const Toolkit& toolkit) {
  const fs::path driver = cuda::DriverPath();
  RunnerRecipe recipe{.command = {sandbox.installation().Helper("kernseal-gpu-runner")},
                      .spares = kSpareRunners,
                      .policy = {.readable = {driver.parent_path(), toolkit.libraries},
                                 .devices = {kControlNode, "/dev/nvidia-uvm", node}}};

  recipe.start.set_gpu_uuid(uuid);
  recipe.start.set_cuda_library(driver);
  recipe.start.set_toolkit_libraries(toolkit.libraries);
  return recipe;
}

// By an empty CUDA_VISIBLE_DEVICES, or one such as -1.
bool AreGpusHiddenOnPurpose() {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  return visible != nullptr && (*visible == '\0' || *visible == '-');
}

absl::StatusOr<std::unique_ptr<cuda::HostPages>> PrivatePages(size_t bytes) {
  ASSIGN_OR_RETURN(const Fd file, FixedSizeMemoryFile(bytes));
  return cuda::HostPages::Map(file.get(), bytes);
}

class GpuLibrary : public Library {
 public:
  GpuLibrary(std::unique_ptr<cuda::Module> module, CUstream stream)
      : module_(std::move(module)), stream_(stream) {}

  absl::Status Launch(const wire::Launch& launch, std::span<const Address> tensors) override {
    const Addresses addresses{.tensors = {tensors.begin(), tensors.end()}};
    return module_->Launch(launch, addresses, stream_);
  }

 private:
  std::unique_ptr<cuda::Module> module_;
  CUstream stream_;
};

// Its queue is the context's one stream.
class CudaBackend : public GpuBackend {
 public:
  CudaBackend(cuda::Context context, Nvml nvml, DeviceInfo info, RunnerRecipe recipe,
              Installation installation)
      : context_(context),
        nvml_(nvml),
        info_(std::move(info)),
        recipe_(std::move(recipe)),
        installation_(std::move(installation)),
        buffers_(context_) {}

  absl::Status Start(FrontEnd& front_end) override {
    ASSIGN_OR_RETURN(const OwnModules modules, CompileOwnModules(front_end, installation_));
    *recipe_.start.mutable_clock() = *modules.clock;

    RETURN_IF_ERROR(Acquire());
    const absl::Cleanup release = [this] {
      DiscardMemory().IgnoreError();
      Release().IgnoreError();
    };

    ASSIGN_OR_RETURN(read_back_, PrivatePages(limits::kReadBackBytes));
    ASSIGN_OR_RETURN(kernels_, JudgeKernels::Load(*this, modules.kernels));
    RETURN_IF_ERROR(MakeWitness(*modules.clock));
    ASSIGN_OR_RETURN(sink_, Allocate(sizeof(uint64_t), Sharing::kPrivate));
    RETURN_IF_ERROR(MakeFlushBuffer());

    const Stopwatch stopwatch = [this](const std::function<absl::Status()>& work) {
      return TimeUs(work);
    };
    return SurveyGpu(*this, kernels_, stopwatch, info_.capabilities);
  }

  const DeviceInfo& info() const override { return info_; }
  RunnerRecipe Recipe() const override { return recipe_; }

  absl::Status Acquire() override {
    RETURN_IF_ERROR(context_.MakeCurrent());
    return recipe_.card->Acquire();
  }

  absl::Status Release() override {
    absl::Status status = Finish();
    if (status.ok()) buffers_.Trim(limits::kKeptGpuBytes);

    recipe_.card->Release();
    return status;
  }

  absl::StatusOr<std::unique_ptr<Buffer>> Allocate(uint64_t bytes, Sharing sharing) override {
    return buffers_.Allocate(bytes, sharing);
  }

  absl::Status DiscardMemory() override {
    RETURN_IF_ERROR(Finish());
    buffers_.Trim(0);
    return absl::OkStatus();
  }

  absl::StatusOr<std::unique_ptr<Library>> Load(const wire::Module& module) override {
    ASSIGN_OR_RETURN(auto loaded, cuda::Module::Load(module, context_));
    return std::make_unique<GpuLibrary>(std::move(loaded), context_.stream());
  }

  absl::StatusOr<std::unique_ptr<Gate>> MakeGate() override { return MakeGpuGate(*witness_); }

  absl::Status Fill(Address address, uint8_t value, uint64_t bytes) override {
    if (bytes == 0) return absl::OkStatus();
    return CU(cuMemsetD8Async, address, value, bytes, context_.stream());
  }

  // It polls, since the driver's own wait has no deadline.
  absl::Status Finish() override {
    const absl::Time deadline = absl::Now() + limits::kJudgeQueueTime;
    CUresult state = CUDA_ERROR_NOT_READY;
    while (state == CUDA_ERROR_NOT_READY && absl::Now() < deadline) {
      state = cuda::Api().cuStreamQuery(context_.stream());
    }

    if (state == CUDA_SUCCESS) return absl::OkStatus();
    return Internal("the judge's own work on the GPU failed: ", cuda::Describe(state));
  }

  absl::Status Write(Address address, const std::string& bytes) override {
    RETURN_IF_ERROR(CU(cuMemcpyHtoDAsync, address, bytes.data(), bytes.size(), context_.stream()));
    return Finish();
  }

  // By a kernel. A copy of the driver's between turns can make the next hand-over late.
  absl::Status Read(Address address, void* to, size_t bytes) override {
    if (bytes > limits::kReadBackBytes) return Internal("a read of ", bytes, " bytes");

    // A failure of earlier work also fails the copy, so what Finish says of it comes first.
    const CopyArguments copy{.to = read_back_->device(), .from = address, .bytes = bytes};
    const absl::Status queued = kernels_.Run("CopyBytes", bytes, copy);
    RETURN_IF_ERROR(Finish());

    std::memcpy(to, read_back_->host(), bytes);
    return queued;
  }

  absl::Status UnpinCache() override {
    const CUresult result = cuda::Api().cuCtxResetPersistingL2Cache();
    if (result == CUDA_ERROR_NOT_SUPPORTED) return absl::OkStatus();
    return cuda::Check(result, "cuCtxResetPersistingL2Cache");
  }

  absl::Status FlushCache() override { return WarmCache(flush_->address(), flush_->bytes()); }

  absl::Status WarmCache(Address address, uint64_t bytes) override {
    // The kernel rounds down to whole vectors, and must not miss the last bytes.
    const uint64_t count = bytes + kVectorBytes - 1;
    const ProbeArguments arguments{.data = address, .count = count, .result = sink_->address()};
    return kernels_.Run("Read", bytes / kVectorBytes, arguments);
  }

  absl::Status HoldLoad(absl::Duration duration) override {
    if (duration <= absl::ZeroDuration()) return absl::OkStatus();

    const auto nanoseconds = static_cast<uint64_t>(absl::ToInt64Nanoseconds(duration));
    const ProbeArguments arguments{kLoadOperandMask, nanoseconds, sink_->address()};
    const uint64_t blocks = static_cast<uint64_t>(info_.target.sm_count()) * kLoadBlocksForEachSm;
    return kernels_.Run("TensorCeiling<16>", blocks * kBlockThreads, arguments);
  }

  v1::Telemetry ReadTelemetry() override { return nvml_.Read(); }

 private:
  absl::Status MakeWitness(const wire::Module& clock) {
    ASSIGN_OR_RETURN(auto pages, PrivatePages(WitnessClock::kPagesBytes));
    ASSIGN_OR_RETURN(witness_, WitnessClock::Make(*this, context_, clock, std::move(pages)));
    return absl::OkStatus();
  }

  absl::Status MakeFlushBuffer() {
    const auto l2_bytes = static_cast<uint64_t>(info_.capabilities.l2_bytes);
    ASSIGN_OR_RETURN(flush_, Allocate(kFlushMultiple * l2_bytes, Sharing::kPrivate));
    return Fill(flush_->address(), kFlushByte, flush_->bytes());
  }

  // As a Stopwatch.
  absl::StatusOr<double> TimeUs(const std::function<absl::Status()>& work) {
    RETURN_IF_ERROR(FlushCache());  // Keeps the GPU busy while the rest is queued.
    RETURN_IF_ERROR(witness_->Surround(work));
    ASSIGN_OR_RETURN(const Clocks clocks, witness_->Read());
    return clocks.witness_us;
  }

  const cuda::Context context_;
  const Nvml nvml_;
  DeviceInfo info_;
  RunnerRecipe recipe_;
  const Installation installation_;
  // It must outlive the buffers below.
  GpuBuffers buffers_;

  // Start makes the rest.
  JudgeKernels kernels_;
  // Where Read has the GPU put its bytes.
  std::unique_ptr<cuda::HostPages> read_back_;
  std::unique_ptr<WitnessClock> witness_;
  // For the results of kernels that nobody reads.
  std::unique_ptr<Buffer> sink_;
  std::unique_ptr<Buffer> flush_;
};

}  // namespace

absl::StatusOr<std::vector<std::string>> ListGpus() {
  const absl::Status loaded = cuda::LoadDriver();
  if (loaded.ok()) return cuda::ListUuids();

  if (!Exists(kControlNode) || AreGpusHiddenOnPurpose()) return std::vector<std::string>();
  return Unmet("this machine has an NVIDIA device that cannot be used (", loaded.message(),
               "). To emulate instead, pass --device cpu");
}

absl::StatusOr<std::unique_ptr<GpuBackend>> GpuBackend::Open(const std::string& uuid,
                                                             const sandbox::Sandbox& sandbox,
                                                             const Toolkit& toolkit,
                                                             bool allow_pageable_access) {
  RETURN_IF_ERROR(CheckHasLinuxDriver());
  RETURN_IF_ERROR(cuda::LoadDriver());
  ASSIGN_OR_RETURN(const cuda::Context context, cuda::Context::Open(uuid));
  ASSIGN_OR_RETURN(DeviceInfo info, DescribeGpu(context, allow_pageable_access));

  ASSIGN_OR_RETURN(const Nvml nvml, Nvml::Open(uuid));
  ASSIGN_OR_RETURN(const std::string node, nvml.DeviceNode());
  info.description.set_uuid(uuid);
  info.description.set_driver(nvml.DriverVersion());
  info.description.set_confinement(sandbox.level().Name());
  info.description.set_software(toolkit.Versions());

  RunnerRecipe recipe = RecipeFor(uuid, node, sandbox, toolkit);
  ASSIGN_OR_RETURN(recipe.card, CardLock::Open(node));

  // Another worker on the card is then found out like any other process, by the empty turns.
  if (!recipe.card->valid()) {
    info.description.add_caveats("the GPU cannot be locked against other workers");
  }
  return std::make_unique<CudaBackend>(context, nvml, std::move(info), std::move(recipe),
                                       sandbox.installation());
}

}  // namespace kernseal
