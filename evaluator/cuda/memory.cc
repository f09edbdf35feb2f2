#include "evaluator/cuda/memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/random.h>

#include <cstdlib>

namespace kernseal::cuda {
namespace {

// An aligned address between 2 TiB and 66 TiB, where neither the driver nor the kernel puts anything unasked.
uint64_t RandomAddress(uint64_t alignment) {
  uint64_t bits = 0;
  if (getrandom(&bits, sizeof bits, 0) != sizeof bits) std::abort();
  return ((uint64_t{1} << 41) + bits % (uint64_t{1} << 46)) & ~(alignment - 1);
}

CUmemAllocationProp Properties(const Context& context, bool shareable) {
  return {CU_MEM_ALLOCATION_TYPE_PINNED,
          shareable ? CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR : CU_MEM_HANDLE_TYPE_NONE,
          {CU_MEM_LOCATION_TYPE_DEVICE, context.device()}};
}

}  // namespace

uint64_t Region::RoundUp(const Context& context, uint64_t bytes) {
  const CUmemAllocationProp properties = Properties(context, true);
  size_t step = 2 << 20;
  Api().cuMemGetAllocationGranularity(&step, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
  return (bytes + step - 1) / step * step;
}

absl::StatusOr<std::unique_ptr<Region>> Region::Create(const Context& context, uint64_t bytes, bool shareable) {
  std::unique_ptr<Region> region(new Region(RoundUp(context, bytes)));
  const CUmemAllocationProp properties = Properties(context, shareable);
  CUmemGenericAllocationHandle handle = 0;
  RETURN_IF_ERROR(CU(cuMemCreate, &handle, region->bytes_, &properties, 0));
  absl::Status status = region->Map(context, handle, true);
  if (int descriptor = -1; status.ok() && shareable) {
    status = CU(cuMemExportToShareableHandle, &descriptor, handle, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0);
    region->descriptor_ = Fd(descriptor);
  }
  Api().cuMemRelease(handle);  // The mapping keeps the memory.
  RETURN_IF_ERROR(status);
  return region;
}

absl::StatusOr<std::unique_ptr<Region>> Region::Import(const Context& context, int descriptor, uint64_t bytes,
                                                       bool writable) {
  std::unique_ptr<Region> region(new Region(bytes));
  CUmemGenericAllocationHandle handle = 0;
  RETURN_IF_ERROR(CU(cuMemImportFromShareableHandle, &handle, reinterpret_cast<void*>(intptr_t{descriptor}),
                     CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR));
  const absl::Status status = region->Map(context, handle, writable);
  Api().cuMemRelease(handle);
  RETURN_IF_ERROR(status);
  return region;
}

absl::Status Region::Map(const Context& context, CUmemGenericAllocationHandle handle, bool writable) {
  constexpr uint64_t kAlignment = 32 << 20;
  RETURN_IF_ERROR(CU(cuMemAddressReserve, &range_, bytes_ + 2 * kGuardBytes, 0, RandomAddress(kAlignment), 0));
  RETURN_IF_ERROR(CU(cuMemMap, address(), bytes_, 0, handle, 0));
  mapped_ = true;
  const CUmemAccessDesc access{{CU_MEM_LOCATION_TYPE_DEVICE, context.device()},
                               writable ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_READ};
  return CU(cuMemSetAccess, address(), bytes_, &access, 1);
}

Region::~Region() {
  if (mapped_) Api().cuMemUnmap(address(), bytes_);
  if (range_ != 0) Api().cuMemAddressFree(range_, bytes_ + 2 * kGuardBytes);
}

absl::StatusOr<std::unique_ptr<HostPages>> HostPages::Map(int descriptor, size_t bytes) {
  void* host =
      mmap(reinterpret_cast<void*>(RandomAddress(4096)), bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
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
