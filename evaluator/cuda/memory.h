// GPU memory that two processes can share, and host memory that the GPU can address.
//
// Each class releases what it holds when it is destroyed, so no queued work may still use that.
// None changes once it is made. Errors of the driver come as from cuda::Check.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "base/file.h"
#include "evaluator/cuda/driver.h"

namespace kernseal::cuda {

// Where a runner maps one tensor, and the most that it may map there.
struct TensorRange {
  uint64_t address = 0;
  uint64_t bytes = 0;
};

// For a case's tensors and then a side's scratch, by the sizes of their regions. Addresses can move
// a kernel's time by half a per cent, so no side and no evaluation has its own.
std::vector<TensorRange> TensorRanges(const std::vector<uint64_t>& region_bytes);

// The address of one of the first few tensors, which does not depend on any size.
uint64_t TensorAddress(size_t index);

// Reserved device addresses, with a guard on both sides that is never mapped. Regions share
// in owning it, so a runner can map one case after another at the same address.
class AddressRange {
 public:
  // At `address` if that is free, and otherwise where the driver likes.
  static absl::StatusOr<std::shared_ptr<AddressRange>> Reserve(uint64_t address, uint64_t bytes);

  AddressRange(const AddressRange&) = delete;
  ~AddressRange();

  // Just after the lower guard.
  uint64_t address() const { return start_ + kGuardBytes; }

 private:
  static constexpr uint64_t kGuardBytes = 256 << 20;

  AddressRange(CUdeviceptr start, uint64_t bytes) : start_(start), bytes_(bytes) {}

  // Both include the guards.
  CUdeviceptr start_;
  uint64_t bytes_;
};

// Device memory at the start of an AddressRange. The judge creates it, and a runner imports it by
// its descriptor. The driver frees it once no process has a mapping or a descriptor of it.
class Region {
 public:
  // At a random address, and not cleared. Rounds `bytes` up as RoundUp does.
  static absl::StatusOr<std::unique_ptr<Region>> Create(const Context& context, uint64_t bytes,
                                                        bool shareable);

  // Maps another process's region, of which `bytes` is the size. `range` must be large enough, and
  // hold no other region. The caller keeps `descriptor`.
  static absl::StatusOr<std::unique_ptr<Region>> Import(const Context& context, int descriptor,
                                                        uint64_t bytes, bool writable,
                                                        std::shared_ptr<AddressRange> range);

  // To a multiple of the driver's granularity.
  static uint64_t RoundUp(const Context& context, uint64_t bytes);

  Region(const Region&) = delete;
  ~Region();

  uint64_t address() const { return range_->address(); }
  uint64_t bytes() const { return bytes_; }
  // Valid if it was created shareable. It belongs to the region.
  int descriptor() const { return descriptor_.get(); }

 private:
  Region(std::shared_ptr<AddressRange> range, uint64_t bytes)
      : range_(std::move(range)), bytes_(bytes) {}
  absl::Status Map(const Context& context, CUmemGenericAllocationHandle handle, bool writable);

  std::shared_ptr<AddressRange> range_;
  uint64_t bytes_;
  bool mapped_ = false;
  Fd descriptor_;
};

// A memory file, mapped at a random address for this process and for the GPU in each of its
// contexts. Its pages are pinned.
class HostPages {
 public:
  // The caller keeps `descriptor`, and may close it afterwards.
  static absl::StatusOr<std::unique_ptr<HostPages>> Map(int descriptor, size_t bytes);

  HostPages(const HostPages&) = delete;
  ~HostPages();

  void* host() const { return host_; }
  // In the context that was current when it was mapped.
  CUdeviceptr device() const { return device_; }
  absl::StatusOr<CUdeviceptr> InCurrentContext() const;

 private:
  HostPages(void* host, size_t bytes) : host_(host), bytes_(bytes) {}

  void* host_;
  size_t bytes_;
  CUdeviceptr device_ = 0;
};

// What the judge and one runner share in host memory. The flags are apart, since each is polled by
// another side. evaluator/runner/gate.py has the same offsets.
struct GatePages {
  // The judge sets `go` to the turn's token, and the runner then sets `done` to it. The judge
  // clears `go` once its clock has stopped.
  alignas(4096) uint32_t go;
  alignas(4096) uint32_t done;
  // The runner's stamps, once its turn has ended.
  alignas(256) uint64_t stamps[2];
  // The runner sets it to the token just before the steps of a bare turn.
  alignas(256) uint32_t started;
};

static_assert(offsetof(GatePages, done) == 4096 && offsetof(GatePages, stamps) == 4352);

// The kernels of clock.cu, in order.
enum ClockKernel : uint8_t { kStampKernel, kPublishKernel };

}  // namespace kernseal::cuda
