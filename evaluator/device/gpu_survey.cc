#include "evaluator/device/gpu_survey.h"

#include <algorithm>
#include <array>
#include <iterator>

#include "base/limits.h"
#include "evaluator/device/hosts.h"
#include "evaluator/launch/nominal_target.h"
#include "evaluator/problem/architecture.h"

namespace kernseal {
namespace {

// In the order of Precision.
constexpr std::array kCeilingKernels = {"ScalarCeiling<double>", "ScalarCeiling<float>",
                                        "TensorCeiling<32>",     "TensorCeiling<16>",
                                        "TensorCeiling<16>",     "TensorCeiling<8>"};

// The major compute capability of an H100.
constexpr int kHopperMajor = 9;
constexpr size_t kNameTextBytes = 256;

constexpr uint64_t kCoarsestTimerNs = 1100;
// Another process can spoil a reading, so the best of this many counts.
constexpr int kTries = 3;

// Far more than L2 holds, so that a pass over it measures the memory.
constexpr uint64_t kDataBytes = uint64_t{1} << 30;
constexpr uint8_t kDataByte = 0x5A;
// The flush is tested on at most this much of the data.
constexpr uint64_t kLatencyBytes = 1 << 20;
// How long each ceiling's kernel works, and with how many blocks on each SM.
constexpr uint64_t kCeilingNs = 1'000'000;
constexpr uint64_t kCeilingBlocksPerSm = 2;

// The steps of SurveyGpu. All that it is given must outlive it.
class Survey {
 public:
  // The kernels work on `data`, and leave one 64-bit number at `result`.
  Survey(Backend& backend, const JudgeKernels& kernels, const Stopwatch& stopwatch,
         const Buffer& data, Address result)
      : backend_(backend), kernels_(kernels), stopwatch_(stopwatch), data_(data), result_(result) {}

  absl::Status TestTimer(Capabilities& capabilities) {
    ASSIGN_OR_RETURN(const uint64_t step, Probe("TimerStep", 0));
    if (step == 0 || step > kCoarsestTimerNs) {
      return Unmet("the GPU's timer moves in steps of ", step, " ns, and timing needs ",
                   kCoarsestTimerNs, " or less. Use a GPU of sm_80 or later");
    }

    capabilities.timer_step_ns = static_cast<double>(step);
    return absl::OkStatus();
  }

  // Another process can spoil a reading, but cannot make a line that is still cached look slow on
  // every try.
  absl::Status TestFlush(Capabilities& capabilities) {
    const uint64_t quarter_of_l2 = static_cast<uint64_t>(capabilities.l2_bytes) / 4;
    const uint64_t bytes = std::min(quarter_of_l2, kLatencyBytes);

    uint64_t hot = UINT64_MAX;
    uint64_t flushed = UINT64_MAX;
    for (int i = 0; i < kTries; ++i) {
      // The first pass only brings the lines into L2.
      RETURN_IF_ERROR(Probe("LoadLatency", bytes).status());
      ASSIGN_OR_RETURN(const uint64_t before, Probe("LoadLatency", bytes));
      hot = std::min(hot, before);

      RETURN_IF_ERROR(backend_.FlushCache());
      ASSIGN_OR_RETURN(const uint64_t after, Probe("LoadLatency", bytes));
      flushed = std::min(flushed, after);
    }
    capabilities.hot_latency_cycles = static_cast<double>(hot);
    capabilities.flushed_latency_cycles = static_cast<double>(flushed);

    const bool slower_by_a_quarter = 4 * flushed >= 5 * hot;
    if (slower_by_a_quarter) return absl::OkStatus();
    return Unmet("the flush does not empty L2: a load takes ", flushed, " cycles after it and ",
                 hot, " before. Stop whatever else uses the GPU, and try again");
  }

  absl::Status MeasureCeilings(Capabilities& capabilities) {
    for (int i = 0; i < kTries; ++i) {
      ASSIGN_OR_RETURN(const double read_bytes, MeasureBytes("Read"));
      capabilities.read_bytes = std::max(capabilities.read_bytes, read_bytes);

      ASSIGN_OR_RETURN(const double copy_bytes, MeasureBytes("CopyHalf"));
      capabilities.copy_bytes = std::max(capabilities.copy_bytes, copy_bytes);

      for (size_t unit = 0; unit < kCeilingKernels.size(); ++unit) {
        ASSIGN_OR_RETURN(const double flops, MeasureFlops(kCeilingKernels[unit]));
        capabilities.unit_flops[unit] = std::max(capabilities.unit_flops[unit], flops);
      }
    }
    return absl::OkStatus();
  }

 private:
  // For each microsecond, of a kernel that goes over all the data once.
  absl::StatusOr<double> MeasureBytes(const char* kernel) {
    constexpr uint64_t kAllThreads = UINT32_MAX;
    const ProbeArguments arguments{data_.address(), data_.bytes(), result_};
    ASSIGN_OR_RETURN(const double us, Time(kernel, kAllThreads, arguments));
    return static_cast<double>(data_.bytes()) / us;
  }

  // For each microsecond, of a ceiling's kernel.
  absl::StatusOr<double> MeasureFlops(const char* kernel) {
    const auto sm_count = static_cast<uint64_t>(backend_.info().target.sm_count());
    const uint64_t threads = sm_count * kCeilingBlocksPerSm * kBlockThreads;
    const ProbeArguments arguments{.data = 0, .count = kCeilingNs, .result = result_};

    RETURN_IF_ERROR(backend_.Fill(result_, 0, sizeof(uint64_t)));
    ASSIGN_OR_RETURN(const double us, Time(kernel, threads, arguments));
    ASSIGN_OR_RETURN(const uint64_t flops, ReadResult());
    return static_cast<double>(flops) / us;
  }

  absl::StatusOr<uint64_t> ReadResult() {
    uint64_t value = 0;
    RETURN_IF_ERROR(backend_.Read(result_, &value, sizeof value));
    return value;
  }

  // Runs one block of the kernel, and gives its result.
  absl::StatusOr<uint64_t> Probe(const char* kernel, uint64_t count) {
    const ProbeArguments arguments{data_.address(), count, result_};
    RETURN_IF_ERROR(kernels_.Run(kernel, 1, arguments));
    return ReadResult();
  }

  // In microseconds, and at least one, since it is divided by.
  absl::StatusOr<double> Time(const char* kernel, uint64_t threads,
                              const ProbeArguments& arguments) {
    const auto launch = [&] { return kernels_.Run(kernel, threads, arguments); };
    ASSIGN_OR_RETURN(const double us, stopwatch_(launch));
    return std::max(us, 1.0);
  }

  Backend& backend_;
  const JudgeKernels& kernels_;
  const Stopwatch& stopwatch_;
  const Buffer& data_;
  Address result_;
};

// Refuses settings of the driver under which the protocol would not hold.
absl::Status CheckSettings(const cuda::Context& context, bool allow_pageable_access,
                           v1::Device& description) {
  if (context.Attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_MODE) != CU_COMPUTEMODE_DEFAULT) {
    return Unmet(
        "the GPU's compute mode must be Default, since the judge and each runner have a context of "
        "their own. Set it with 'nvidia-smi --compute-mode=DEFAULT'");
  }
  if (context.Attribute(CU_DEVICE_ATTRIBUTE_MPS_ENABLED) != 0) {
    return Unmet(
        "MPS must be off, since it lets contexts run at once. Stop it with 'echo quit | "
        "nvidia-cuda-mps-control'");
  }

  if (context.Attribute(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS) != 0) {
    constexpr char kCaveat[] = "kernels can address their runner's pageable host memory";
    constexpr char kAdvice[] =
        ", which a shared server does not allow. Load nvidia-uvm with uvm_disable_hmm=1, or accept "
        "that with --allow-pageable-access";
    if (!allow_pageable_access) return Unmet(kCaveat, kAdvice);
    description.add_caveats(kCaveat);
  }
  return absl::OkStatus();
}

int ComputeCapability(const cuda::Context& context) {
  const int major = context.Attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  const int minor = context.Attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  return 10 * major + minor;
}

void CopyAttributes(const cuda::Context& context, wire::Target& target) {
  auto& attributes = *target.mutable_attributes();
  for (int attribute = 1; attribute < CU_DEVICE_ATTRIBUTE_MAX; ++attribute) {
    attributes[attribute] = context.Attribute(static_cast<CUdevice_attribute>(attribute));
  }

  // A launcher may learn the model, but not which card it has.
  for (const int attribute : {CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID,
                              CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID}) {
    attributes.erase(attribute);
  }
}

absl::StatusOr<wire::Target> DescribeTarget(const cuda::Context& context) {
  wire::Target target;
  std::array<char, kNameTextBytes> name{};
  RETURN_IF_ERROR(CU(cuDeviceGetName, name.data(), name.size() - 1, context.device()));
  target.set_name(name.data());

  target.set_architecture(ArchitectureOf(ComputeCapability(context)));
  target.set_sm_count(context.Attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
  target.set_max_shared_bytes(
      context.Attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN));

  size_t memory_bytes = 0;
  RETURN_IF_ERROR(CU(cuDeviceTotalMem, &memory_bytes, context.device()));
  target.set_memory_bytes(memory_bytes);
  target.set_max_scratch_bytes(ScratchOfCard(memory_bytes));

  CopyAttributes(context, target);
  return target;
}

// For each microsecond. Memory moves data on both edges of its clock.
double PeakBytes(const cuda::Context& context) {
  const int clock_khz = context.Attribute(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
  const int bus_bits = context.Attribute(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH);
  const double transfers_per_us = 2e-3 * clock_khz;
  return transfers_per_us * bus_bits / 8;
}

// For each microsecond. The fastest unit is sparse 8-bit up to Hopper, and sparse 4-bit after it.
double PeakFlops(const cuda::Context& context, int sm_count) {
  const int major = context.Attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  const double flops_per_sm_cycle = major <= kHopperMajor ? 16384 : 65536;

  const int clock_khz = context.Attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE);
  const double cycles_per_us = 1e-3 * clock_khz;
  return cycles_per_us * sm_count * flops_per_sm_cycle;
}

}  // namespace

std::vector<std::string> GpuKernelNames() {
  std::vector<std::string> names = {"Read", "CopyBytes", "CopyHalf", "LoadLatency", "TimerStep"};
  // Two neighbouring precisions share a kernel, which must be named once.
  std::ranges::unique_copy(kCeilingKernels, std::back_inserter(names),
                           std::equal_to<std::string>());

  for (std::string& name : names) name.insert(0, "kernseal::");
  return names;
}

absl::StatusOr<DeviceInfo> DescribeGpu(const cuda::Context& context, bool allow_pageable_access) {
  DeviceInfo info;
  RETURN_IF_ERROR(CheckSettings(context, allow_pageable_access, info.description));

  ASSIGN_OR_RETURN(info.target, DescribeTarget(context));
  RETURN_IF_ERROR(CheckIsWholeGpu(info.target.name()));
  info.description.set_name(info.target.name());
  info.description.set_architecture(info.target.architecture());

  info.capabilities.l2_bytes = context.Attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  info.capabilities.peak_bytes = PeakBytes(context);
  info.capabilities.peak_flops = PeakFlops(context, info.target.sm_count());

  // Blackwell's fastest products are tcgen05's, or those with block scales.
  const int major = context.Attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  info.capabilities.tensor_ceilings_are_low = major > kHopperMajor;
  return info;
}

absl::Status SurveyGpu(Backend& backend, const JudgeKernels& kernels, const Stopwatch& stopwatch,
                       Capabilities& capabilities) {
  ASSIGN_OR_RETURN(const auto data, backend.Allocate(kDataBytes, Sharing::kPrivate));
  ASSIGN_OR_RETURN(const auto result, backend.Allocate(sizeof(uint64_t), Sharing::kPrivate));
  RETURN_IF_ERROR(backend.Fill(data->address(), kDataByte, data->bytes()));

  Survey survey(backend, kernels, stopwatch, *data, result->address());
  RETURN_IF_ERROR(survey.TestTimer(capabilities));
  RETURN_IF_ERROR(survey.TestFlush(capabilities));
  return survey.MeasureCeilings(capabilities);
}

}  // namespace kernseal
