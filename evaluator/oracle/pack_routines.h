// Runs a pack's own kernels in the judge.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "evaluator/device/oracle_tools.h"
#include "evaluator/launch/scopes.h"
#include "evaluator/oracle/pack_scripts.h"

namespace kernseal {

// The pack's kernels for one case, with the private tensors that they share by name.
class PackRoutines {
 public:
  // `known` has the tensors that exist already, in `buffers`. All others are allocated and
  // poisoned.
  static absl::StatusOr<PackRoutines> Bind(const OracleTools& tools, const Problem& problem,
                                           const CompiledCase& compiled,
                                           std::map<std::string, Address> known,
                                           std::vector<const Buffer*> buffers);

  bool Has(PackKernel kernel) const { return bound_.contains(kernel); }
  // Queues it, if the pack has it.
  absl::Status Run(PackKernel kernel) const;
  absl::Duration TakePythonTime() const {
    return scripts_ ? scripts_->TakeTime() : absl::ZeroDuration();
  }
  // The tensor of that name, or 0.
  Address Find(const std::string& name) const;
  absl::StatusOr<Address> Allocate(uint64_t bytes, uint8_t fill);
  // A poisoned tensor of that name.
  absl::Status Add(const std::string& name, uint64_t bytes);

 private:
  struct Bound {
    // None for a script.
    std::shared_ptr<Library> library;
    const wire::LaunchList* list = nullptr;
    std::vector<Address> addresses;
  };

  PackRoutines(Backend& backend, Sharing sharing) : backend_(&backend), sharing_(sharing) {}
  absl::StatusOr<Bound> BindOne(LibraryCache& libraries, const Routine& routine,
                                const wire::Scope& scope);
  absl::Status RunStep(const Bound& bound, const wire::Step& step) const;

  Backend* backend_;
  Sharing sharing_;
  std::map<std::string, Address> named_;
  std::vector<std::unique_ptr<Buffer>> buffers_;
  // Those, and the known tensors' too.
  std::vector<const Buffer*> all_buffers_;
  std::map<PackKernel, Bound> bound_;
  std::unique_ptr<PackScripts> scripts_;
};

}  // namespace kernseal
