#include "evaluator/runner/list_memory.h"

#include <string>
#include <utility>

#include "base/limits.h"

namespace kernseal {
namespace {

constexpr size_t kTableAlignment = 256;
// A list may have as many tables as steps, and each is padded.
constexpr uint64_t kTableRegionBytes = limits::kUploadBytes + limits::kSteps * kTableAlignment;

}  // namespace

absl::Status ListMemory::MapTensors(const cuda::Context& context, const wire::Bind& bind,
                                    const std::vector<Fd>& descriptors,
                                    const std::vector<uint64_t>& symbols) {
  regions_.clear();
  addresses_ = {.symbols = symbols};

  for (int i = 0; i < bind.tensors_size(); ++i) {
    const wire::Bind::Tensor& tensor = bind.tensors(i);
    std::shared_ptr<cuda::AddressRange>& range = ranges_[tensor.address()];
    if (range == nullptr) {
      ASSIGN_OR_RETURN(range,
                       cuda::AddressRange::Reserve(tensor.address(), tensor.reserved_bytes()));
    }

    const int descriptor = descriptors[i].get();
    const uint64_t bytes = tensor.region_bytes();
    ASSIGN_OR_RETURN(std::unique_ptr<cuda::Region> region,
                     cuda::Region::Import(context, descriptor, bytes, tensor.writable(), range));
    addresses_.tensors.push_back(region->address() + tensor.offset());
    regions_.push_back(std::move(region));
  }
  return absl::OkStatus();
}

absl::Status ListMemory::EncodeTensorMaps(const wire::LaunchList& list) {
  for (const wire::TensorMap& map : list.tensor_maps()) {
    ASSIGN_OR_RETURN(std::string encoded, cuda::Encode(map, addresses_.Of(map.base())));
    addresses_.tensor_maps.push_back(std::move(encoded));
  }
  return absl::OkStatus();
}

absl::Status ListMemory::UploadTables(const cuda::Context& context, const wire::LaunchList& list) {
  if (list.tables().empty()) return absl::OkStatus();

  if (tables_ == nullptr) {
    ASSIGN_OR_RETURN(tables_,
                     cuda::Region::Create(context, kTableRegionBytes, /*shareable=*/false));
  }

  std::string bytes;
  for (const wire::Argument& table : list.tables()) {
    addresses_.tables.push_back(tables_->address() + bytes.size());
    bytes += addresses_.Relocated(table);

    const size_t padded = (bytes.size() + kTableAlignment - 1) / kTableAlignment * kTableAlignment;
    bytes.resize(padded);
  }

  CUstream stream = context.stream();
  RETURN_IF_ERROR(CU(cuMemcpyHtoDAsync, tables_->address(), bytes.data(), bytes.size(), stream));
  return CU(cuStreamSynchronize, stream);
}

}  // namespace kernseal
