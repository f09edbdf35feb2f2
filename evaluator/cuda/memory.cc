#include "evaluator/cuda/memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/random.h>

#include <cstdlib>

namespace kernseal::cuda {
namespace {

constexpr uint64_t kRegionAlignment = 32 << 20;
// From 2 TiB to 80 TiB, neither the driver nor the kernel puts anything unasked. Random addresses
// come first, then tensors.
constexpr uint64_t kFirstRandomAddress = uint64_t{2} << 40;
constexpr uint64_t kRandomAddresses = uint64_t{64} << 40;
constexpr uint64_t kFirstTensorAddress = uint64_t{67} << 40;

uint64_t RandomAddress(uint64_t alignment) {
  uint64_t bits = 0;
  if (getrandom(&bits, sizeof bits, 0) != sizeof bits) std::abort();
  return (kFirstRandomAddress + bits % kRandomAddresses) & ~(alignment - 1);
}

CUmemAllocationProp Properties(const Context& context, bool shareable) {
  return {CU_MEM_ALLOCATION_TYPE_PINNED,
          shareable ? CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR : CU_MEM_HANDLE_TYPE_NONE,
          {CU_MEM_LOCATION_TYPE_DEVICE, context.device()}};
}

}  // namespace

uint64_t TensorAddress(size_t index) {
  // The gap holds the guards. It is odd, so that the tensors do not share their low bits.
  constexpr uint64_t kStride = kTensorRangeBytes + 27 * kRegionAlignment;
  return kFirstTensorAddress + index * kStride;
}

absl::StatusOr<std::shared_ptr<AddressRange>> AddressRange::Reserve(uint64_t address,
                                                                    uint64_t bytes) {
  CUdeviceptr start = 0;
  bytes += 2 * kGuardBytes;
  RETURN_IF_ERROR(CU(cuMemAddressReserve, &start, bytes, 0, address - kGuardBytes, 0));
  return std::shared_ptr<AddressRange>(new AddressRange(start, bytes));
}

AddressRange::~AddressRange() { Api().cuMemAddressFree(start_, bytes_); }

uint64_t Region::RoundUp(const Context& context, uint64_t bytes) {
  const CUmemAllocationProp properties = Properties(context, true);
  size_t step = 2 << 20;
  Api().cuMemGetAllocationGranularity(&step, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
  return (bytes + step - 1) / step * step;
}

absl::StatusOr<std::unique_ptr<Region>> Region::Create(const Context& context, uint64_t bytes,
                                                       bool shareable) {
  bytes = RoundUp(context, bytes);
  ASSIGN_OR_RETURN(auto range, AddressRange::Reserve(RandomAddress(kRegionAlignment), bytes));
  std::unique_ptr<Region> region(new Region(std::move(range), bytes));
  const CUmemAllocationProp properties = Properties(context, shareable);
  CUmemGenericAllocationHandle handle = 0;
  RETURN_IF_ERROR(CU(cuMemCreate, &handle, region->bytes_, &properties, 0));
  absl::Status status = region->Map(context, handle, true);
  if (int descriptor = -1; status.ok() && shareable) {
    status = CU(cuMemExportToShareableHandle, &descriptor, handle,
                CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0);
    region->descriptor_ = Fd(descriptor);
  }
  Api().cuMemRelease(handle);  // The mapping keeps the memory.
  RETURN_IF_ERROR(status);
  return region;
}

absl::StatusOr<std::unique_ptr<Region>> Region::Import(const Context& context, int descriptor,
                                                       uint64_t bytes, bool writable,
                                                       std::shared_ptr<AddressRange> range) {
  std::unique_ptr<Region> region(new Region(std::move(range), bytes));
  CUmemGenericAllocationHandle handle = 0;
  RETURN_IF_ERROR(CU(cuMemImportFromShareableHandle, &handle,
                     reinterpret_cast<void*>(intptr_t{descriptor}),
                     CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR));
  const absl::Status status = region->Map(context, handle, writable);
  Api().cuMemRelease(handle);
  RETURN_IF_ERROR(status);
  return region;
}

absl::Status Region::Map(const Context& context, CUmemGenericAllocationHandle handle,
                         bool writable) {
  RETURN_IF_ERROR(CU(cuMemMap, address(), bytes_, 0, handle, 0));
  mapped_ = true;
  const CUmemAccessDesc access{
      {CU_MEM_LOCATION_TYPE_DEVICE, context.device()},
      writable ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_READ};
  return CU(cuMemSetAccess, address(), bytes_, &access, 1);
}

Region::~Region() {
  if (mapped_) Api().cuMemUnmap(address(), bytes_);
}

absl::StatusOr<std::unique_ptr<HostPages>> HostPages::Map(int descriptor, size_t bytes) {
  void* host = mmap(reinterpret_cast<void*>(RandomAddress(4096)), bytes, PROT_READ | PROT_WRITE,
                    MAP_SHARED, descriptor, 0);
  if (host == MAP_FAILED) return SystemError("cannot map the gate");
  std::unique_ptr<HostPages> pages(new HostPages(host, bytes));
  RETURN_IF_ERROR(CU(cuMemHostRegister, host, bytes, CU_MEMHOSTREGISTER_DEVICEMAP));
  RETURN_IF_ERROR(CU(cuMemHostGetDevicePointer, &pages->device_, host, 0));
  return pages;
}

HostPages::~HostPages() {
  Api().cuMemHostUnregister(host_);
  munmap(host_, bytes_);
}

}  // namespace kernseal::cuda
