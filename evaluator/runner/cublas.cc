#include "evaluator/runner/cublas.h"

#include <cublasLt.h>
#include <cublas_v2.h>

#include "absl/cleanup/cleanup.h"
#include "base/shared_library.h"

// Calls a function of a library that was loaded at run time, with the type that its header gives
// it.
#define CUBLAS(library, function, ...) \
  Call<decltype(&(function))>(library, KERNSEAL_QUOTE(function), __VA_ARGS__)

namespace kernseal {
namespace {

// What NVIDIA recommends for Hopper and later.
constexpr size_t kWorkspaceBytes = 32 << 20;
constexpr float kOne = 1;
constexpr float kZero = 0;

// The header overloads this name for C++. The library has only this form.
using GemmEx = cublasStatus_t (*)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int,
                                  int, const void*, const void*, cudaDataType, int, const void*,
                                  cudaDataType, int, const void*, void*, cudaDataType, int,
                                  cublasComputeType_t, cublasGemmAlgo_t);
static_assert(requires { static_cast<GemmEx>(&cublasGemmEx); });

template <typename Function, typename... Arguments>
absl::Status Call(const SharedLibrary& library, const char* name, Arguments... arguments) {
  Function function = nullptr;
  RETURN_IF_ERROR(library.Find(name, function));

  const cublasStatus_t status = function(arguments...);
  if (status == CUBLAS_STATUS_SUCCESS) return absl::OkStatus();
  return Internal(name, ": cuBLAS status ", static_cast<int>(status));
}

cudaDataType TypeOf(const std::string& name) {
  if (name == "f32") return CUDA_R_32F;
  if (name == "e4m3") return CUDA_R_8F_E4M3;
  return name == "f16" ? CUDA_R_16F : CUDA_R_16BF;
}

void* Pointer(uint64_t address) { return reinterpret_cast<void*>(address); }

// cuBLAS is column-major, and our tensors are row-major. So it is always asked for the transpose of
// c, which is the product of the transposes of b and a, in that order.
class LoadedCublas : public Cublas {
 public:
  LoadedCublas(SharedLibrary cublas, SharedLibrary lt, CUstream stream,
               std::unique_ptr<cuda::Region> workspace)
      : cublas_(cublas), lt_(lt), stream_(stream), workspace_(std::move(workspace)) {}

  absl::Status Start() {
    RETURN_IF_ERROR(CUBLAS(cublas_, cublasCreate, &handle_));
    RETURN_IF_ERROR(CUBLAS(cublas_, cublasSetStream, handle_, stream_));
    RETURN_IF_ERROR(CUBLAS(cublas_, cublasSetWorkspace, handle_, workspace(), kWorkspaceBytes));

    // Otherwise a split product may add its parts in the output's type.
    const cublasMath_t mode = CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
    RETURN_IF_ERROR(CUBLAS(cublas_, cublasSetMathMode, handle_, mode));

    int version = 0;
    RETURN_IF_ERROR(CUBLAS(cublas_, cublasGetVersion, handle_, &version));
    version_ =
        absl::StrCat("cuBLAS ", version / 10000, ".", version / 100 % 100, ".", version % 100);
    return absl::OkStatus();
  }

  absl::Status Multiply(const wire::Gemm& gemm, std::span<const uint64_t> tensors) const override {
    const void* a = Pointer(tensors[gemm.a()]);
    const void* b = Pointer(tensors[gemm.b()]);
    void* c = Pointer(tensors[gemm.c()]);
    if (gemm.operand_type() == "e4m3") return MultiplyFp8(gemm, a, b, c);

    const cudaDataType operands = TypeOf(gemm.operand_type());
    const cudaDataType result = TypeOf(gemm.result_type());
    const cublasOperation_t on_b = gemm.transpose_b() ? CUBLAS_OP_T : CUBLAS_OP_N;
    const int b_row_length = gemm.transpose_b() ? gemm.k() : gemm.n();

    return Call<GemmEx>(cublas_, "cublasGemmEx", handle_, on_b, CUBLAS_OP_N,  //
                        gemm.n(), gemm.m(), gemm.k(), &kOne,                  //
                        b, operands, b_row_length,                            //
                        a, operands, gemm.k(), &kZero,                        //
                        c, result, gemm.n(),                                  //
                        CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
  }

  const std::string& version() const override { return version_; }

 private:
  void* workspace() const { return Pointer(workspace_->address()); }

  absl::Status MakeLayout(cublasLtMatrixLayout_t& layout, const std::string& type, int rows,
                          int columns) const {
    return CUBLAS(lt_, cublasLtMatrixLayoutCreate, &layout, TypeOf(type), rows, columns, rows);
  }

  // Only cuBLASLt has fp8, and only with b transposed.
  absl::Status MultiplyFp8(const wire::Gemm& gemm, const void* a, const void* b, void* c) const {
    cublasLtMatmulDesc_t product = nullptr;
    cublasLtMatrixLayout_t a_layout = nullptr;
    cublasLtMatrixLayout_t b_layout = nullptr;
    cublasLtMatrixLayout_t c_layout = nullptr;
    const absl::Cleanup destroy = [&] {
      for (cublasLtMatrixLayout_t layout : {a_layout, b_layout, c_layout}) {
        if (layout != nullptr) CUBLAS(lt_, cublasLtMatrixLayoutDestroy, layout).IgnoreError();
      }
      if (product != nullptr) CUBLAS(lt_, cublasLtMatmulDescDestroy, product).IgnoreError();
    };

    const cublasOperation_t on_b = CUBLAS_OP_T;
    RETURN_IF_ERROR(
        CUBLAS(lt_, cublasLtMatmulDescCreate, &product, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    RETURN_IF_ERROR(CUBLAS(lt_, cublasLtMatmulDescSetAttribute, product,
                           CUBLASLT_MATMUL_DESC_TRANSA, &on_b, sizeof on_b));

    RETURN_IF_ERROR(MakeLayout(b_layout, gemm.operand_type(), gemm.k(), gemm.n()));
    RETURN_IF_ERROR(MakeLayout(a_layout, gemm.operand_type(), gemm.k(), gemm.m()));
    RETURN_IF_ERROR(MakeLayout(c_layout, gemm.result_type(), gemm.n(), gemm.m()));

    // A cuBLAS handle serves as cuBLASLt's too.
    auto* const handle = reinterpret_cast<cublasLtHandle_t>(handle_);
    const cublasLtMatmulAlgo_t* by_heuristic = nullptr;
    return CUBLAS(lt_, cublasLtMatmul, handle, product, &kOne, b, b_layout, a, a_layout, &kZero, c,
                  c_layout, c, c_layout, by_heuristic, workspace(), kWorkspaceBytes, stream_);
  }

  const SharedLibrary cublas_;
  const SharedLibrary lt_;
  CUstream stream_;
  const std::unique_ptr<cuda::Region> workspace_;
  cublasHandle_t handle_ = nullptr;
  std::string version_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Cublas>> Cublas::Load(const fs::path& folder,
                                                     const cuda::Context& context) {
  // cuBLAS needs cuBLASLt, and may not find it by itself.
  ASSIGN_OR_RETURN(const SharedLibrary lt, SharedLibrary::Open(folder / "libcublasLt.so.13"));
  ASSIGN_OR_RETURN(const SharedLibrary library, SharedLibrary::Open(folder / "libcublas.so.13"));
  ASSIGN_OR_RETURN(auto workspace, cuda::Region::Create(context, kWorkspaceBytes, false));

  auto cublas = std::make_unique<LoadedCublas>(library, lt, context.stream(), std::move(workspace));
  RETURN_IF_ERROR(cublas->Start());
  return cublas;
}

}  // namespace kernseal
