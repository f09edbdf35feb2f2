// The GPU memory that a bound launch list names, as a runner sees it.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "evaluator/cuda/memory.h"
#include "kernseal/wire/child.pb.h"

namespace kernseal {

// Owns the runner's mappings of the judge's tensors, and the memory of its own tables. For each
// binding, call the three steps below once and in order, while nothing is queued. Not thread-safe.
class ListMemory {
 public:
  // Unmaps the earlier tensors and forgets all earlier addresses. There is one descriptor for each
  // tensor, which may be closed afterwards. `symbols` are the addresses of the module's variables.
  absl::Status MapTensors(const cuda::Context& context, const wire::Bind& bind,
                          const std::vector<Fd>& descriptors, const std::vector<uint64_t>& symbols);

  // In place of MapTensors, for memory that the caller owns.
  void UseTensors(Addresses addresses) { addresses_ = std::move(addresses); }

  // Stops at the first map that the driver refuses.
  absl::Status EncodeTensorMaps(const wire::LaunchList& list);

  // Copies the list's tables to the GPU with real addresses in them, and waits for that.
  absl::Status UploadTables(const cuda::Context& context, const wire::LaunchList& list);

  const Addresses& addresses() const { return addresses_; }

 private:
  // By the address that was asked for. They are kept for later bindings: see Bind in child.proto.
  std::map<uint64_t, std::shared_ptr<cuda::AddressRange>> ranges_;
  std::vector<std::unique_ptr<cuda::Region>> regions_;
  // Made for the first list that has tables, with room for those of any list.
  std::unique_ptr<cuda::Region> tables_;
  Addresses addresses_;
};

}  // namespace kernseal
