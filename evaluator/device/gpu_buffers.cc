#include "evaluator/device/gpu_buffers.h"

#include <algorithm>
#include <bit>
#include <ranges>

#include "base/limits.h"

namespace kernseal {
namespace {

bool IsForRunners(Sharing sharing) {
  return sharing == Sharing::kReadOnly || sharing == Sharing::kWritable;
}

}  // namespace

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
  const bool shared = sharing != Sharing::kPrivate;
  // Drawn cases are small and of every size, so those come in few classes.
  bytes = cuda::Region::RoundUp(context_, bytes <= 32 << 20 ? std::bit_ceil(bytes) : bytes);
  // Always the lowest that fits, so that while the pool stays the same, a case gets the same
  // memory.
  auto fitting =
      free_ | std::views::filter([&](const Kept& kept) {
        return kept.region->bytes() == bytes &&
               (kept.sharing == sharing || (IsForRunners(kept.sharing) && IsForRunners(sharing)));
      });
  const auto found = std::ranges::min_element(fitting, {}, [](const Kept& kept) {
                       return kept.region->address();
                     }).base();
  if (found != free_.end()) {
    auto loan = std::make_unique<Loan>(*this, std::move(found->region), sharing);
    free_.erase(found);
    return loan;
  }
  // Scratch of another size for each case must not pile up and starve the runners.
  RETURN_IF_ERROR(CU(cuStreamSynchronize, context_.stream()));
  Trim(limits::kKeptGpuBytes);
  auto region = cuda::Region::Create(context_, bytes, shared);
  if (absl::IsResourceExhausted(region.status())) {
    Trim(0);
    region = cuda::Region::Create(context_, bytes, shared);
  }
  RETURN_IF_ERROR(region.status());
  return std::make_unique<Loan>(*this, *std::move(region), sharing);
}

void GpuBuffers::Trim(uint64_t bytes) {
  uint64_t total = 0;
  size_t count = 0;
  free_.remove_if([&](const Kept& kept) {
    return (total += kept.region->bytes()) > bytes || ++count > limits::kKeptGpuBuffers;
  });
}

}  // namespace kernseal
