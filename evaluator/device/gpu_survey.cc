#include "evaluator/device/gpu_survey.h"

#include <algorithm>

#include "base/limits.h"

namespace kernseal {
namespace {

// In the order of Precision.
constexpr std::array kCeilingKernels = {"ScalarCeiling<double>", "ScalarCeiling<float>",
                                        "TensorCeiling<32>",     "TensorCeiling<16>",
                                        "TensorCeiling<16>",     "TensorCeiling<8>"};
constexpr uint64_t kCoarsestTimerNs = 1100;
constexpr int kTries = 3;

class Survey {
 public:
  Survey(Backend& backend, const JudgeKernels& kernels, const Stopwatch& stopwatch,
         const Buffer& data, Address result)
      : backend_(backend), kernels_(kernels), stopwatch_(stopwatch), data_(data), result_(result) {}

  absl::Status TestTimer(Capabilities& capabilities) {
    ASSIGN_OR_RETURN(const uint64_t step, Probe("TimerStep", 0));
    if (step == 0 || step > kCoarsestTimerNs)
      return Unmet("the GPU's timer moves in steps of ", step, " ns");
    capabilities.timer_step_ns = static_cast<double>(step);
    return absl::OkStatus();
  }

  // Another process can spoil a reading, but cannot make a line that is still cached look slow on
  // every try.
  absl::Status TestFlush(Capabilities& capabilities) {
    const uint64_t bytes =
        std::min<uint64_t>(static_cast<uint64_t>(capabilities.l2_bytes) / 4, 1 << 20);
    uint64_t hot = UINT64_MAX;
    uint64_t flushed = UINT64_MAX;
    for (int i = 0; i < kTries; ++i) {
      RETURN_IF_ERROR(Probe("LoadLatency", bytes).status());
      ASSIGN_OR_RETURN(const uint64_t before, Probe("LoadLatency", bytes));
      RETURN_IF_ERROR(backend_.FlushCache());
      ASSIGN_OR_RETURN(const uint64_t after, Probe("LoadLatency", bytes));
      hot = std::min(hot, before);
      flushed = std::min(flushed, after);
    }
    capabilities.hot_latency_cycles = static_cast<double>(hot);
    capabilities.flushed_latency_cycles = static_cast<double>(flushed);
    if (4 * flushed >= 5 * hot) return absl::OkStatus();
    return Unmet("the flush does not empty L2: a load takes ", flushed, " cycles after it and ",
                 hot, " before");
  }

  absl::Status MeasureCeilings(Capabilities& capabilities) {
    const auto bytes = static_cast<double>(data_.bytes());
    const uint64_t resident =
        static_cast<uint64_t>(backend_.info().target.sm_count()) * 2 * kBlockThreads;
    for (int i = 0; i < kTries; ++i) {
      for (const auto& [kernel, best] :
           {std::pair("Read", &capabilities.read_bytes), {"CopyHalf", &capabilities.copy_bytes}}) {
        ASSIGN_OR_RETURN(const double us,
                         Time(kernel, UINT32_MAX, {data_.address(), data_.bytes(), result_}));
        *best = std::max(*best, bytes / us);
      }
      for (size_t unit = 0; unit < kCeilingKernels.size(); ++unit) {
        RETURN_IF_ERROR(backend_.Fill(result_, 0, sizeof(uint64_t)));
        ASSIGN_OR_RETURN(const double us,
                         Time(kCeilingKernels[unit], resident, {0, 1'000'000, result_}));
        ASSIGN_OR_RETURN(const uint64_t flops, Result());
        capabilities.unit_flops[unit] =
            std::max(capabilities.unit_flops[unit], static_cast<double>(flops) / us);
      }
    }
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<uint64_t> Result() {
    uint64_t value = 0;
    RETURN_IF_ERROR(backend_.Read(result_, &value, sizeof value));
    return value;
  }

  absl::StatusOr<uint64_t> Probe(const char* kernel, uint64_t count) {
    RETURN_IF_ERROR(kernels_.Run(kernel, 1, ProbeArguments{data_.address(), count, result_}));
    return Result();
  }

  absl::StatusOr<double> Time(const char* kernel, uint64_t threads,
                              const ProbeArguments& arguments) {
    ASSIGN_OR_RETURN(const double us,
                     stopwatch_([&] { return kernels_.Run(kernel, threads, arguments); }));
    return std::max(us, 1.0);
  }

  Backend& backend_;
  const JudgeKernels& kernels_;
  const Stopwatch& stopwatch_;
  const Buffer& data_;
  Address result_;
};

}  // namespace

std::vector<std::string> GpuKernelNames() {
  std::vector<std::string> names = {"Read", "CopyHalf", "LoadLatency", "TimerStep"};
  std::ranges::unique_copy(kCeilingKernels, std::back_inserter(names),
                           std::equal_to<std::string>());
  for (std::string& name : names) name.insert(0, "kernseal::");
  return names;
}

absl::StatusOr<DeviceInfo> DescribeGpu(const cuda::Context& context, bool allow_pageable_access) {
  DeviceInfo info;
  if (context.Attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_MODE) != CU_COMPUTEMODE_DEFAULT) {
    return Unmet(
        "the GPU's compute mode must be Default, since the judge and each runner have a context of "
        "their own");
  }
  if (context.Attribute(CU_DEVICE_ATTRIBUTE_MPS_ENABLED) != 0)
    return Unmet("MPS must be off, since it lets contexts run at once");
  if (context.Attribute(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS) != 0) {
    const std::string caveat = "kernels can address their runner's pageable host memory";
    if (!allow_pageable_access) {
      return Unmet(
          caveat,
          ". Load nvidia-uvm with uvm_disable_hmm=1, or accept that with --allow-pageable-access");
    }
    info.description.add_caveats(caveat);
  }
  std::array<char, 256> name{};
  RETURN_IF_ERROR(CU(cuDeviceGetName, name.data(), name.size() - 1, context.device()));
  info.description.set_name(name.data());

  const int major = context.Attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  const int minor = context.Attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  info.target.set_architecture(absl::StrCat("sm_", major, minor, major >= 9 ? "a" : ""));
  info.target.set_sm_count(context.Attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
  info.target.set_max_shared_bytes(
      context.Attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN));
  info.target.set_max_scratch_bytes(limits::kScratchBytes);
  info.target.set_name(name.data());
  size_t memory_bytes = 0;
  RETURN_IF_ERROR(CU(cuDeviceTotalMem, &memory_bytes, context.device()));
  info.target.set_memory_bytes(memory_bytes);
  for (int attribute = 1; attribute < CU_DEVICE_ATTRIBUTE_MAX; ++attribute)
    (*info.target.mutable_attributes())[attribute] =
        context.Attribute(static_cast<CUdevice_attribute>(attribute));
  // A launcher may learn the model, but not which card it has.
  for (const int attribute : {CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID,
                              CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID})
    info.target.mutable_attributes()->erase(attribute);
  info.description.set_architecture(info.target.architecture());

  // The driver gives clocks in kHz. Memory moves data on both edges.
  Capabilities& capabilities = info.capabilities;
  capabilities.l2_bytes = context.Attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  capabilities.peak_bytes = 2e-3 * context.Attribute(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE) *
                            context.Attribute(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8;
  // The fastest unit is sparse 8-bit up to Hopper, and sparse 4-bit after it.
  const double for_each_cycle = major <= 9 ? 16384 : 65536;
  capabilities.peak_flops = 1e-3 * context.Attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE) *
                            info.target.sm_count() * for_each_cycle;
  return info;
}

absl::Status SurveyGpu(Backend& backend, const JudgeKernels& kernels, const Stopwatch& stopwatch,
                       Capabilities& capabilities) {
  ASSIGN_OR_RETURN(const auto data, backend.Allocate(uint64_t{1} << 30, Sharing::kPrivate));
  ASSIGN_OR_RETURN(const auto result, backend.Allocate(sizeof(uint64_t), Sharing::kPrivate));
  RETURN_IF_ERROR(backend.Fill(data->address(), 0x5A, data->bytes()));
  Survey survey(backend, kernels, stopwatch, *data, result->address());
  RETURN_IF_ERROR(survey.TestTimer(capabilities));
  RETURN_IF_ERROR(survey.TestFlush(capabilities));
  return survey.MeasureCeilings(capabilities);
}

}  // namespace kernseal
