#include "evaluator/runner/cublas.h"

#include <library_types.h>

#include "absl/cleanup/cleanup.h"

namespace kernseal {
namespace {

constexpr int kCompute32F = 68;
constexpr int kDefaultAlgorithm = -1;
// Otherwise a split product may add its parts in the output's type.
constexpr int kDisallowReducedPrecisionReduction = 16;
// What NVIDIA recommends for Hopper and later.
constexpr size_t kWorkspaceBytes = 32 << 20;

absl::Status Check(int status, const char* call) {
  return status == 0 ? absl::OkStatus() : Internal(call, ": cuBLAS status ", status);
}

template <typename... Arguments>
absl::Status Call(const SharedLibrary& library, const char* name, Arguments... arguments) {
  int (*function)(Arguments...) = nullptr;
  RETURN_IF_ERROR(library.Find(name, function));
  return Check(function(arguments...), name);
}

cudaDataType TypeOf(const std::string& name) {
  if (name == "f32") return CUDA_R_32F;
  if (name == "e4m3") return CUDA_R_8F_E4M3;
  return name == "f16" ? CUDA_R_16F : CUDA_R_16BF;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Cublas>> Cublas::Load(const fs::path& folder,
                                                     const cuda::Context& context) {
  ASSIGN_OR_RETURN(const SharedLibrary lt, SharedLibrary::Open(folder / "libcublasLt.so.13"));
  ASSIGN_OR_RETURN(const SharedLibrary library, SharedLibrary::Open(folder / "libcublas.so.13"));
  auto cublas = std::make_unique<Cublas>();
  cublas->lt_ = lt;
  cublas->stream_ = context.stream();
  ASSIGN_OR_RETURN(cublas->workspace_, cuda::Region::Create(context, kWorkspaceBytes, false));
  RETURN_IF_ERROR(library.Find("cublasGemmEx", cublas->gemm_));
  RETURN_IF_ERROR(Call(library, "cublasCreate_v2", &cublas->handle_));
  RETURN_IF_ERROR(Call(library, "cublasSetStream_v2", cublas->handle_, context.stream()));
  RETURN_IF_ERROR(Call(library, "cublasSetWorkspace_v2", cublas->handle_,
                       cublas->workspace_->address(), kWorkspaceBytes));
  RETURN_IF_ERROR(
      Call(library, "cublasSetMathMode", cublas->handle_, kDisallowReducedPrecisionReduction));
  int version = 0;
  RETURN_IF_ERROR(Call(library, "cublasGetVersion_v2", cublas->handle_, &version));
  cublas->version_ =
      absl::StrCat("cuBLAS ", version / 10000, ".", version / 100 % 100, ".", version % 100);
  return cublas;
}

// Only cuBLASLt has fp8, and only with b transposed. A cuBLAS handle serves as its handle too.
absl::Status Cublas::MultiplyFp8(const wire::Gemm& gemm, std::span<const uint64_t> tensors) const {
  constexpr int kTransposeFirstOperand = 3;  // CUBLASLT_MATMUL_DESC_TRANSA
  const SharedLibrary& lt = *lt_;
  void* product = nullptr;
  void* layouts[3] = {};
  const absl::Cleanup destroy = [&] {
    for (void* layout : layouts) {
      if (layout != nullptr) Call(lt, "cublasLtMatrixLayoutDestroy", layout).IgnoreError();
    }
    if (product != nullptr) Call(lt, "cublasLtMatmulDescDestroy", product).IgnoreError();
  };
  const int32_t transposed = 1;
  RETURN_IF_ERROR(Call(lt, "cublasLtMatmulDescCreate", &product, kCompute32F, CUDA_R_32F));
  RETURN_IF_ERROR(Call(lt, "cublasLtMatmulDescSetAttribute", product, kTransposeFirstOperand,
                       &transposed, sizeof transposed));
  const auto describe = [&](void** layout, const std::string& type, uint64_t rows,
                            uint64_t columns) {
    return Call(lt, "cublasLtMatrixLayoutCreate", layout, TypeOf(type), rows, columns, rows);
  };
  RETURN_IF_ERROR(describe(&layouts[0], gemm.operand_type(), gemm.k(), gemm.n()));
  RETURN_IF_ERROR(describe(&layouts[1], gemm.operand_type(), gemm.k(), gemm.m()));
  RETURN_IF_ERROR(describe(&layouts[2], gemm.result_type(), gemm.n(), gemm.m()));
  const float one = 1;
  const float zero = 0;
  const void* by_heuristic = nullptr;
  return Call(lt, "cublasLtMatmul", handle_, product, &one, tensors[gemm.b()], layouts[0],
              tensors[gemm.a()], layouts[1], &zero, tensors[gemm.c()], layouts[2],
              tensors[gemm.c()], layouts[2], by_heuristic, workspace_->address(), kWorkspaceBytes,
              stream_);
}

absl::Status Cublas::Multiply(const wire::Gemm& gemm, std::span<const uint64_t> tensors) const {
  if (gemm.operand_type() == "e4m3") return MultiplyFp8(gemm, tensors);
  // cuBLAS is column-major, so it is asked for the transpose of c: the transposes of b and a, in
  // that order.
  const float one = 1;
  const float zero = 0;
  const cudaDataType operands = TypeOf(gemm.operand_type());
  return Check(gemm_(handle_, gemm.transpose_b() ? 1 : 0, 0, gemm.n(), gemm.m(), gemm.k(), &one,
                     tensors[gemm.b()], operands, gemm.transpose_b() ? gemm.k() : gemm.n(),
                     tensors[gemm.a()], operands, gemm.k(), &zero, tensors[gemm.c()],
                     TypeOf(gemm.result_type()), gemm.n(), kCompute32F, kDefaultAlgorithm),
               "cublasGemmEx");
}

}  // namespace kernseal
