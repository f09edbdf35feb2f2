#include "evaluator/device/gpu_buffers.h"

#include <bit>
#include <utility>

#include "base/limits.h"

namespace kernseal {
namespace {

// Drawn cases are small and of every size, so up to here sizes are rounded to a power of two.
constexpr uint64_t kLargestRoundedBytes = 32 << 20;

bool IsForRunners(Sharing sharing) {
  return sharing == Sharing::kReadOnly || sharing == Sharing::kWritable;
}

bool MayReuse(Sharing last, Sharing next) {
  return last == next || (IsForRunners(last) && IsForRunners(next));
}

}  // namespace

// A buffer that gives its memory back to the pool when it is destroyed.
class GpuBuffers::Loan : public Buffer {
 public:
  Loan(GpuBuffers& owner, std::unique_ptr<cuda::Region> region, Sharing sharing)
      : owner_(owner), region_(std::move(region)), sharing_(sharing) {}
  ~Loan() override { owner_.free_.push_front({std::move(region_), sharing_}); }

  Address address() const override { return region_->address(); }
  uint64_t bytes() const override { return region_->bytes(); }
  int descriptor() const override { return region_->descriptor(); }
  Sharing sharing() const override { return sharing_; }

 private:
  GpuBuffers& owner_;
  std::unique_ptr<cuda::Region> region_;
  Sharing sharing_;
};

absl::StatusOr<std::unique_ptr<Buffer>> GpuBuffers::Allocate(uint64_t bytes, Sharing sharing) {
  if (bytes <= kLargestRoundedBytes) bytes = std::bit_ceil(bytes);
  bytes = cuda::Region::RoundUp(context_, bytes);

  const auto kept = FindKept(bytes, sharing);
  if (kept != free_.end()) {
    auto loan = std::make_unique<Loan>(*this, std::move(kept->region), sharing);
    free_.erase(kept);
    return loan;
  }

  ASSIGN_OR_RETURN(std::unique_ptr<cuda::Region> region, CreateRegion(bytes, sharing));
  return std::make_unique<Loan>(*this, std::move(region), sharing);
}

// Always the lowest that fits, so that while the pool stays the same, a case gets the same memory.
std::list<GpuBuffers::Kept>::iterator GpuBuffers::FindKept(uint64_t bytes, Sharing sharing) {
  auto lowest = free_.end();
  for (auto kept = free_.begin(); kept != free_.end(); ++kept) {
    const bool fits = kept->region->bytes() == bytes && MayReuse(kept->sharing, sharing);
    if (!fits) continue;

    if (lowest == free_.end() || kept->region->address() < lowest->region->address()) lowest = kept;
  }
  return lowest;
}

absl::StatusOr<std::unique_ptr<cuda::Region>> GpuBuffers::CreateRegion(uint64_t bytes,
                                                                       Sharing sharing) {
  // Scratch of another size for each case must not pile up and starve the runners.
  RETURN_IF_ERROR(CU(cuStreamSynchronize, context_.stream()));
  Trim(limits::kKeptGpuBytes);

  const bool shareable = sharing != Sharing::kPrivate;
  auto region = cuda::Region::Create(context_, bytes, shareable);
  if (!absl::IsResourceExhausted(region.status())) return region;

  Trim(0);
  return cuda::Region::Create(context_, bytes, shareable);
}

void GpuBuffers::Trim(uint64_t bytes) {
  uint64_t bytes_so_far = 0;
  size_t buffers_so_far = 0;
  free_.remove_if([&](const Kept& kept) {
    bytes_so_far += kept.region->bytes();
    ++buffers_so_far;
    return bytes_so_far > bytes || buffers_so_far > limits::kKeptGpuBuffers;
  });
}

}  // namespace kernseal
