#include "evaluator/cuda/memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/random.h>

#include <cstdlib>

#include "base/limits.h"

namespace kernseal::cuda {
namespace {

constexpr uint64_t kRegionAlignment = 32 << 20;
constexpr uint64_t kHostPageBytes = 4096;
// Used if the driver does not say.
constexpr size_t kUsualGranularity = 2 << 20;

// From 2 TiB to 80 TiB, neither the driver nor the kernel puts anything unasked. Random addresses
// come first, then tensors.
constexpr uint64_t kFirstRandomAddress = uint64_t{2} << 40;
constexpr uint64_t kRandomAddresses = uint64_t{63} << 40;
constexpr uint64_t kFirstSmallTensorAddress = uint64_t{65} << 40;
constexpr uint64_t kFirstTensorAddress = uint64_t{67} << 40;

// There are not enough addresses to give every tensor a large range. So after the first few, only
// those get one that need it.
constexpr size_t kAssuredLargeRanges = 48;
constexpr uint64_t kLargeRangeBytes = uint64_t{256} << 30;
constexpr uint64_t kSmallRangeBytes = uint64_t{1} << 30;
// It holds the guards, and is odd, so that the tensors do not share their low bits.
constexpr uint64_t kGapBytes = 27 * kRegionAlignment;

static_assert(limits::kRunnerTensors * (kSmallRangeBytes + kGapBytes) <
              kFirstTensorAddress - kFirstSmallTensorAddress);

// `alignment` is a power of two.
uint64_t RandomAddress(uint64_t alignment) {
  uint64_t bits = 0;
  if (getrandom(&bits, sizeof bits, 0) != sizeof bits) std::abort();

  const uint64_t address = kFirstRandomAddress + bits % kRandomAddresses;
  return address & ~(alignment - 1);
}

CUmemLocation LocationOf(const Context& context) {
  return {CU_MEM_LOCATION_TYPE_DEVICE, context.device()};
}

CUmemAllocationProp Properties(const Context& context, bool shareable) {
  const CUmemAllocationHandleType handle_type =
      shareable ? CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR : CU_MEM_HANDLE_TYPE_NONE;
  return {CU_MEM_ALLOCATION_TYPE_PINNED, handle_type, LocationOf(context)};
}

}  // namespace

uint64_t TensorAddress(size_t index) {
  return kFirstTensorAddress + index * (kLargeRangeBytes + kGapBytes);
}

std::vector<TensorRange> TensorRanges(const std::vector<uint64_t>& region_bytes) {
  std::vector<TensorRange> ranges;
  size_t large_ranges = 0;

  for (size_t i = 0; i < region_bytes.size(); ++i) {
    if (i < kAssuredLargeRanges || region_bytes[i] > kSmallRangeBytes) {
      ranges.push_back({TensorAddress(large_ranges), kLargeRangeBytes});
      ++large_ranges;
    } else {
      const uint64_t address = kFirstSmallTensorAddress + i * (kSmallRangeBytes + kGapBytes);
      ranges.push_back({address, kSmallRangeBytes});
    }
  }
  return ranges;
}

absl::StatusOr<std::shared_ptr<AddressRange>> AddressRange::Reserve(uint64_t address,
                                                                    uint64_t bytes) {
  const uint64_t wanted_start = address - kGuardBytes;
  const uint64_t with_guards = bytes + 2 * kGuardBytes;

  CUdeviceptr start = 0;
  RETURN_IF_ERROR(CU(cuMemAddressReserve, &start, with_guards, 0, wanted_start, 0));
  return std::shared_ptr<AddressRange>(new AddressRange(start, with_guards));
}

AddressRange::~AddressRange() { Api().cuMemAddressFree(start_, bytes_); }

uint64_t Region::RoundUp(const Context& context, uint64_t bytes) {
  const CUmemAllocationProp properties = Properties(context, /*shareable=*/true);
  size_t step = kUsualGranularity;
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

  absl::Status status = region->Map(context, handle, /*writable=*/true);
  if (status.ok() && shareable) {
    int descriptor = -1;
    status = CU(cuMemExportToShareableHandle, &descriptor, handle,
                CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0);
    region->descriptor_ = Fd(descriptor);
  }

  // The handle goes whether or not that worked. The mapping keeps the memory.
  Api().cuMemRelease(handle);
  RETURN_IF_ERROR(status);
  return region;
}

absl::StatusOr<std::unique_ptr<Region>> Region::Import(const Context& context, int descriptor,
                                                       uint64_t bytes, bool writable,
                                                       std::shared_ptr<AddressRange> range) {
  std::unique_ptr<Region> region(new Region(std::move(range), bytes));

  // The driver takes the descriptor's number in place of a pointer.
  void* const as_pointer = reinterpret_cast<void*>(intptr_t{descriptor});
  CUmemGenericAllocationHandle handle = 0;
  RETURN_IF_ERROR(CU(cuMemImportFromShareableHandle, &handle, as_pointer,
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

  const CUmemAccess_flags flags =
      writable ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_READ;
  const CUmemAccessDesc access{LocationOf(context), flags};
  return CU(cuMemSetAccess, address(), bytes_, &access, 1);
}

Region::~Region() {
  if (mapped_) Api().cuMemUnmap(address(), bytes_);
}

absl::StatusOr<std::unique_ptr<HostPages>> HostPages::Map(int descriptor, size_t bytes) {
  void* const wanted = reinterpret_cast<void*>(RandomAddress(kHostPageBytes));
  void* const host = mmap(wanted, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (host == MAP_FAILED) return SystemError("cannot map the gate");
  std::unique_ptr<HostPages> pages(new HostPages(host, bytes));

  constexpr unsigned kForEveryContext = CU_MEMHOSTREGISTER_DEVICEMAP | CU_MEMHOSTREGISTER_PORTABLE;
  RETURN_IF_ERROR(CU(cuMemHostRegister, host, bytes, kForEveryContext));
  RETURN_IF_ERROR(CU(cuMemHostGetDevicePointer, &pages->device_, host, 0));
  return pages;
}

absl::StatusOr<CUdeviceptr> HostPages::InCurrentContext() const {
  CUdeviceptr address = 0;
  RETURN_IF_ERROR(CU(cuMemHostGetDevicePointer, &address, host_, 0));
  return address;
}

HostPages::~HostPages() {
  Api().cuMemHostUnregister(host_);
  munmap(host_, bytes_);
}

}  // namespace kernseal::cuda
