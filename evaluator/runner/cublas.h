// cuBLAS as a baseline, loaded at run time.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "evaluator/cuda/memory.h"

namespace kernseal {

// A cuBLAS handle with its workspace, on a context's stream. The libraries and the handle last as
// long as the process. Not thread-safe.
class Cublas {
 public:
  // `folder` has the toolkit's libraries. NOT_FOUND if cuBLAS is not among them.
  static absl::StatusOr<std::unique_ptr<Cublas>> Load(const fs::path& folder,
                                                      const cuda::Context& context);
  virtual ~Cublas() = default;

  // Queues the product on the context's stream.
  virtual absl::Status Multiply(const wire::Gemm& gemm,
                                std::span<const uint64_t> tensors) const = 0;
  // Such as "cuBLAS 13.1.0".
  virtual const std::string& version() const = 0;
};

}  // namespace kernseal
