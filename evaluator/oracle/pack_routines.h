// Runs a pack's own code for the judge: its kernels here, and its scripts in the PyTorch oracle.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "evaluator/device/oracle_tools.h"
#include "evaluator/launch/scopes.h"
#include "evaluator/oracle/pack_scripts.h"

namespace kernseal {

// The pack's routines for one case, with the private tensors that they share by name. It owns the
// tensors that it allocates. The tools, the compiled case and the known tensors must outlive it.
//
// The code is trusted, so its failure is a Status and never a fault. PackScripts gives the codes of
// a script's. Not thread-safe.
class PackRoutines {
 public:
  // `known` has the tensors that exist already, in `buffers`. All others are allocated and
  // poisoned. FAILED_PRECONDITION for a routine that has a launcher in place of a plan.
  static absl::StatusOr<PackRoutines> Bind(const OracleTools& tools, const Problem& problem,
                                           const CompiledCase& compiled,
                                           std::map<std::string, Address> known,
                                           std::vector<const Buffer*> buffers);

  bool Has(PackKernel kernel) const { return bound_.contains(kernel); }

  // Queues its kernels, or waits for its script. Does nothing if the pack lacks it. `details` is
  // for a script, and need not name its file.
  absl::Status Run(PackKernel kernel, const wire::Run& details = {}) const;

  // The time that scripts have taken since the last call.
  absl::Duration TakePythonTime() const {
    return scripts_ != nullptr ? scripts_->TakeTime() : absl::ZeroDuration();
  }

  // The tensor of that name, or 0.
  Address Find(const std::string& name) const;

  // A private tensor without a name, each of whose bytes is `fill`.
  absl::StatusOr<Address> Allocate(uint64_t bytes, uint8_t fill);

  // A poisoned tensor of that name.
  absl::Status Add(const std::string& name, uint64_t bytes);

 private:
  struct BoundRoutine {
    // None for a script.
    std::shared_ptr<Library> library;
    const wire::LaunchList* list = nullptr;
    // The scope's tensors and then the scratch, as the list numbers them.
    std::vector<Address> addresses;
  };

  PackRoutines(Backend& backend, Sharing sharing) : backend_(&backend), sharing_(sharing) {}

  absl::StatusOr<BoundRoutine> BindOne(LibraryCache& libraries, const Routine& routine,
                                       const wire::Scope& scope);
  absl::Status RunStep(const BoundRoutine& bound, const wire::Step& step) const;

  Backend* backend_;
  Sharing sharing_;

  std::map<std::string, Address> named_;
  std::vector<std::unique_ptr<Buffer>> own_buffers_;
  // Those, and the known tensors' too.
  std::vector<const Buffer*> all_buffers_;

  std::map<PackKernel, BoundRoutine> bound_;
  // Null if the pack's oracle has no Python. It is last, so that Python unmaps the buffers before
  // they are given up.
  std::unique_ptr<PackScripts> scripts_;
};

}  // namespace kernseal
