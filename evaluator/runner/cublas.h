// cuBLAS as a baseline, loaded at run time.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "base/shared_library.h"
#include "evaluator/cuda/memory.h"

namespace kernseal {

// Lasts as long as the process.
class Cublas {
 public:
  static absl::StatusOr<std::unique_ptr<Cublas>> Load(const fs::path& folder,
                                                      const cuda::Context& context);

  // Queues the product on the context's stream.
  absl::Status Multiply(const wire::Gemm& gemm, std::span<const uint64_t> tensors) const;
  const std::string& version() const { return version_; }

 private:
  absl::Status MultiplyFp8(const wire::Gemm& gemm, std::span<const uint64_t> tensors) const;

  std::optional<SharedLibrary> lt_;
  CUstream stream_ = nullptr;
  // The toolkit's header comes only with the 600 MB library, so the build does without it.
  using GemmEx = int (*)(void* handle, int transpose_a, int transpose_b, int m, int n, int k,
                         const void* alpha, uint64_t a, int a_type, int lda, uint64_t b, int b_type,
                         int ldb, const void* beta, uint64_t c, int c_type, int ldc,
                         int compute_type, int algorithm);

  void* handle_ = nullptr;
  GemmEx gemm_ = nullptr;
  std::unique_ptr<cuda::Region> workspace_;
  std::string version_;
};

}  // namespace kernseal
