// The judge's own context on a GPU.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "evaluator/device/backend.h"
#include "evaluator/frontend/front_end.h"
#include "sandbox/sandbox.h"

namespace kernseal {

// The UUIDs of the visible GPUs. Empty only if the machine has none: one that cannot be used is an
// error, so that it is never mistaken for a reason to emulate.
absl::StatusOr<std::vector<std::string>> ListGpus();

// The Backend of a real GPU. It starts in two steps, since the front end that Start needs can only
// be made once Open has said what the target is.
class GpuBackend : public Backend {
 public:
  // Refuses a GPU on which the protocol would not hold: see DescribeGpu. It keeps no reference to
  // its arguments.
  static absl::StatusOr<std::unique_ptr<GpuBackend>> Open(const std::string& uuid,
                                                          const sandbox::Sandbox& sandbox,
                                                          const Toolkit& toolkit,
                                                          bool allow_pageable_access);

  // Compiles the backend's own kernels for info().target, and tests the GPU. Nothing but info()
  // works before this. It acquires the GPU meanwhile, so it may wait for another worker.
  virtual absl::Status Start(FrontEnd& front_end) = 0;
};

}  // namespace kernseal
