#include "evaluator/device/witness_clock.h"

#include <atomic>

namespace kernseal {
namespace {

// In host memory, so that reading them takes no copy.
struct WitnessPages {
  // In nanoseconds.
  uint64_t start;
  uint64_t keepers_end;
  uint64_t judges_end;
  // The counts of the same names. They are apart, since the judge's queue polls them.
  alignas(4096) uint32_t kept;
  alignas(4096) uint32_t released;
};

static_assert(sizeof(WitnessPages) == WitnessClock::kPagesBytes);

double MicrosecondsBetween(uint64_t from_ns, uint64_t to_ns) {
  return static_cast<double>(to_ns - from_ns) / 1000;
}

}  // namespace

absl::StatusOr<std::unique_ptr<WitnessClock>> WitnessClock::Make(
    Backend& backend, const cuda::Context& judge, const wire::Module& clock,
    std::unique_ptr<cuda::HostPages> pages) {
  std::unique_ptr<WitnessClock> made(new WitnessClock(backend, judge, std::move(pages)));
  ASSIGN_OR_RETURN(made->judges_clock_, cuda::Module::Load(clock, judge));

  // Few turns need the keeper. But a case may fill the card, and then leave no room to make one.
  ASSIGN_OR_RETURN(made->keeper_, judge.OpenAnother());

  RETURN_IF_ERROR(made->InKeeper([&]() -> absl::Status {
    ASSIGN_OR_RETURN(made->keepers_clock_, cuda::Module::Load(clock, made->keeper_));
    return absl::OkStatus();
  }));
  return made;
}

WitnessClock::~WitnessClock() {
  const auto unload = [this] {
    keepers_clock_.reset();
    return absl::OkStatus();
  };
  InKeeper(unload).IgnoreError();
}

absl::Status WitnessClock::InKeeper(const Work& work) const {
  absl::Status status = keeper_.MakeCurrent();
  if (status.ok()) status = work();

  status.Update(judge_.MakeCurrent());
  return status;
}

absl::Status WitnessClock::Surround(const Work& work) {
  const CUdeviceptr start = pages_->device() + offsetof(WitnessPages, start);
  const CUdeviceptr end = pages_->device() + offsetof(WitnessPages, judges_end);
  keeper_took_part_ = false;

  RETURN_IF_ERROR(judges_clock_->LaunchOne(cuda::kStampKernel, {start}, stream()));
  RETURN_IF_ERROR(work());
  return judges_clock_->LaunchOne(cuda::kStampKernel, {end}, stream());
}

absl::Status WitnessClock::AtOnce(const Work& work) {
  ++released_;
  const CUdeviceptr flag = pages_->device() + offsetof(WitnessPages, released);

  // The count only grows, so a queue that is late still passes.
  absl::Status status =
      CU(cuStreamWaitValue32, stream(), flag, released_, CU_STREAM_WAIT_VALUE_GEQ);
  if (status.ok()) status = work();

  std::atomic_ref(static_cast<WitnessPages*>(pages_->host())->released).store(released_);
  return status;
}

absl::Status WitnessClock::AwaitKeeper(const cuda::HostPages& gate, size_t flag_offset,
                                       uint32_t token) {
  keeper_took_part_ = true;
  ++kept_;

  RETURN_IF_ERROR(InKeeper([&]() -> absl::Status {
    ASSIGN_OR_RETURN(const CUdeviceptr flags, gate.InCurrentContext());
    ASSIGN_OR_RETURN(const CUdeviceptr pages, pages_->InCurrentContext());
    const CUdeviceptr end = pages + offsetof(WitnessPages, keepers_end);
    const CUdeviceptr kept = pages + offsetof(WitnessPages, kept);

    CUstream queue = keeper_.stream();
    RETURN_IF_ERROR(
        CU(cuStreamWaitValue32, queue, flags + flag_offset, token, CU_STREAM_WAIT_VALUE_EQ));
    RETURN_IF_ERROR(keepers_clock_->LaunchOne(cuda::kStampKernel, {end}, queue));
    return CU(cuStreamWriteValue32, queue, kept, kept_, CU_STREAM_WRITE_VALUE_DEFAULT);
  }));

  const CUdeviceptr kept = pages_->device() + offsetof(WitnessPages, kept);
  return CU(cuStreamWaitValue32, stream(), kept, kept_, CU_STREAM_WAIT_VALUE_EQ);
}

absl::StatusOr<Clocks> WitnessClock::Read() const {
  RETURN_IF_ERROR(backend_.Finish());

  const auto* stamps = static_cast<const volatile WitnessPages*>(pages_->host());
  const uint64_t end = keeper_took_part_ ? stamps->keepers_end : stamps->judges_end;
  if (end <= stamps->start || stamps->judges_end < end) {
    return Internal("the GPU's timer did not advance");
  }

  return Clocks{.witness_us = MicrosecondsBetween(stamps->start, end),
                .return_us = MicrosecondsBetween(end, stamps->judges_end)};
}

}  // namespace kernseal
