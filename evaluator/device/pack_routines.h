// Runs a pack's own kernels in the judge.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "evaluator/device/backend.h"
#include "evaluator/device/pack_scopes.h"

namespace kernseal {

// Keeps the packs' modules loaded from one evaluation to the next.
class LibraryCache {
 public:
  explicit LibraryCache(Backend& backend) : backend_(backend) {}
  absl::StatusOr<std::shared_ptr<Library>> Get(const wire::Module& module);

 private:
  Backend& backend_;
  std::map<std::string, std::shared_ptr<Library>> libraries_;
};

// The pack's kernels for one case, with the private tensors that they share by name.
class PackRoutines {
 public:
  // `known` has the tensors that exist already. All others are allocated and poisoned.
  static absl::StatusOr<PackRoutines> Bind(Backend& backend, LibraryCache& libraries, const Problem& problem,
                                           const PreparedCase& prepared, std::map<std::string, Address> known);

  bool Has(PackKernel kernel) const { return bound_.contains(kernel); }
  // Queues it, if the pack has it.
  absl::Status Run(PackKernel kernel) const;
  // The tensor of that name, or 0.
  Address Find(const std::string& name) const;
  absl::StatusOr<Address> Allocate(uint64_t bytes, uint8_t fill);
  // A poisoned tensor of that name.
  absl::Status Add(const std::string& name, uint64_t bytes);

 private:
  struct Bound {
    std::shared_ptr<Library> library;
    const wire::LaunchList* list = nullptr;
    std::vector<Address> addresses;
  };

  explicit PackRoutines(Backend& backend) : backend_(&backend) {}
  absl::StatusOr<Bound> BindOne(LibraryCache& libraries, const Routine& routine, const wire::Scope& scope);

  Backend* backend_;
  std::map<std::string, Address> named_;
  std::vector<std::unique_ptr<Buffer>> buffers_;
  std::map<PackKernel, Bound> bound_;
};

}  // namespace kernseal
