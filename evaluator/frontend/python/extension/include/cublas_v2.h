// cuBLAS's matrix products. Each becomes an operator of PyTorch's, in cublas.py.
#pragma once

#include <cuda_runtime_api.h>
#include <library_types.h>

#include "kernseal/bridge.h"

struct __half;
using cublasHandle_t = struct cublasContext*;
using cublasDataType_t = cudaDataType;

enum cublasStatus_t {
  CUBLAS_STATUS_SUCCESS = 0,
  CUBLAS_STATUS_NOT_INITIALIZED = 1,
  CUBLAS_STATUS_ALLOC_FAILED = 3,
  CUBLAS_STATUS_INVALID_VALUE = 7,
  CUBLAS_STATUS_ARCH_MISMATCH = 8,
  CUBLAS_STATUS_MAPPING_ERROR = 11,
  CUBLAS_STATUS_EXECUTION_FAILED = 13,
  CUBLAS_STATUS_INTERNAL_ERROR = 14,
  CUBLAS_STATUS_NOT_SUPPORTED = 15,
  CUBLAS_STATUS_LICENSE_ERROR = 16,
};

enum cublasOperation_t { CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C };
enum cublasPointerMode_t { CUBLAS_POINTER_MODE_HOST, CUBLAS_POINTER_MODE_DEVICE };
enum cublasGemmAlgo_t {
  CUBLAS_GEMM_DEFAULT = -1,
  CUBLAS_GEMM_DFALT = -1,
  CUBLAS_GEMM_DEFAULT_TENSOR_OP = 99,
  CUBLAS_GEMM_DFALT_TENSOR_OP = 99,
};

enum cublasMath_t {
  CUBLAS_DEFAULT_MATH = 0,
  CUBLAS_TENSOR_OP_MATH = 1,
  CUBLAS_PEDANTIC_MATH = 2,
  CUBLAS_TF32_TENSOR_OP_MATH = 3,
  CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION = 16,
};

enum cublasComputeType_t {
  CUBLAS_COMPUTE_16F = 64,
  CUBLAS_COMPUTE_16F_PEDANTIC = 65,
  CUBLAS_COMPUTE_32F = 68,
  CUBLAS_COMPUTE_32F_PEDANTIC = 69,
  CUBLAS_COMPUTE_64F = 70,
  CUBLAS_COMPUTE_64F_PEDANTIC = 71,
  CUBLAS_COMPUTE_32F_FAST_16F = 74,
  CUBLAS_COMPUTE_32F_FAST_16BF = 75,
  CUBLAS_COMPUTE_32F_FAST_TF32 = 77,
};

namespace kernseal::cublas {

// No handle has state, so one address serves for all.
inline cublasHandle_t OnlyHandle() {
  static char context;
  return reinterpret_cast<cublasHandle_t>(&context);
}

// Column-major matrices, each `batch_stride` elements after the one before.
inline Object Matrices(const void* address, cudaDataType type, cublasOperation_t operation,
                       int leading, long long batch_stride = 0) {
  const bool is_transposed = operation != CUBLAS_OP_N;
  return Call("tuple",
              {reinterpret_cast<int64_t>(address), type, is_transposed, leading, batch_stride});
}

// C = alpha A B + beta C, where A has m rows and k columns, and B has n columns.
inline cublasStatus_t Product(int m, int n, int k, int batches, const Object& a, const Object& b,
                              const Object& c, const void* alpha, const void* beta,
                              cublasComputeType_t compute) {
  const Object sizes = Call("tuple", {m, n, k, batches});
  const Object factors =
      Call("tuple", {reinterpret_cast<int64_t>(alpha), reinterpret_cast<int64_t>(beta)});

  const bool is_valid = Call("cublas_product", {sizes, a, b, c, factors, compute})->integer;
  return is_valid ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

// The older form of the Ex functions takes the type of a matrix's elements for this.
struct ComputeType {
  ComputeType(cublasComputeType_t given) : type(given) {}
  ComputeType(cudaDataType given) : type(CUBLAS_COMPUTE_32F) {
    if (given == CUDA_R_16F) type = CUBLAS_COMPUTE_16F;
    if (given == CUDA_R_64F) type = CUBLAS_COMPUTE_64F;
  }

  cublasComputeType_t type;
};

}  // namespace kernseal::cublas

inline cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  *handle = kernseal::cublas::OnlyHandle();
  return CUBLAS_STATUS_SUCCESS;
}

inline cublasStatus_t cublasDestroy(cublasHandle_t) { return CUBLAS_STATUS_SUCCESS; }
inline cublasStatus_t cublasSetStream(cublasHandle_t, cudaStream_t) {
  return CUBLAS_STATUS_SUCCESS;
}
inline cublasStatus_t cublasSetWorkspace(cublasHandle_t, void*, size_t) {
  return CUBLAS_STATUS_SUCCESS;
}

inline cublasStatus_t cublasGetStream(cublasHandle_t, cudaStream_t* stream) {
  *stream = nullptr;
  return CUBLAS_STATUS_SUCCESS;
}

inline cublasStatus_t cublasSetMathMode(cublasHandle_t, cublasMath_t mode) {
  if (mode & CUBLAS_TENSOR_OP_MATH) kernseal::Call("cublas_reduced_precision", {});
  return CUBLAS_STATUS_SUCCESS;
}

inline cublasStatus_t cublasGetMathMode(cublasHandle_t, cublasMath_t* mode) {
  *mode = CUBLAS_DEFAULT_MATH;
  return CUBLAS_STATUS_SUCCESS;
}

inline cublasStatus_t cublasSetPointerMode(cublasHandle_t, cublasPointerMode_t mode) {
  if (mode != CUBLAS_POINTER_MODE_HOST) kernseal::Unsupported("CUBLAS_POINTER_MODE_DEVICE");
  return CUBLAS_STATUS_SUCCESS;
}

inline const char* cublasGetStatusName(cublasStatus_t status) {
  return status == CUBLAS_STATUS_SUCCESS ? "CUBLAS_STATUS_SUCCESS" : "CUBLAS_STATUS_INVALID_VALUE";
}
inline const char* cublasGetStatusString(cublasStatus_t status) {
  return cublasGetStatusName(status);
}

inline cublasStatus_t cublasGemmStridedBatchedEx(
    cublasHandle_t, cublasOperation_t a_operation, cublasOperation_t b_operation, int m, int n,
    int k, const void* alpha, const void* a, cudaDataType a_type, int lda, long long a_stride,
    const void* b, cudaDataType b_type, int ldb, long long b_stride, const void* beta, void* c,
    cudaDataType c_type, int ldc, long long c_stride, int batches,
    kernseal::cublas::ComputeType compute, cublasGemmAlgo_t) {
  using kernseal::cublas::Matrices;
  return kernseal::cublas::Product(
      m, n, k, batches, Matrices(a, a_type, a_operation, lda, a_stride),
      Matrices(b, b_type, b_operation, ldb, b_stride),
      Matrices(c, c_type, CUBLAS_OP_N, ldc, c_stride), alpha, beta, compute.type);
}

inline cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t a_operation,
                                   cublasOperation_t b_operation, int m, int n, int k,
                                   const void* alpha, const void* a, cudaDataType a_type, int lda,
                                   const void* b, cudaDataType b_type, int ldb, const void* beta,
                                   void* c, cudaDataType c_type, int ldc,
                                   kernseal::cublas::ComputeType compute,
                                   cublasGemmAlgo_t algorithm) {
  return cublasGemmStridedBatchedEx(handle, a_operation, b_operation, m, n, k, alpha, a, a_type,
                                    lda, 0, b, b_type, ldb, 0, beta, c, c_type, ldc, 0, 1, compute,
                                    algorithm);
}

inline cublasStatus_t cublasSgemmEx(cublasHandle_t handle, cublasOperation_t a_operation,
                                    cublasOperation_t b_operation, int m, int n, int k,
                                    const float* alpha, const void* a, cudaDataType a_type, int lda,
                                    const void* b, cudaDataType b_type, int ldb, const float* beta,
                                    void* c, cudaDataType c_type, int ldc) {
  return cublasGemmEx(handle, a_operation, b_operation, m, n, k, alpha, a, a_type, lda, b, b_type,
                      ldb, beta, c, c_type, ldc, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
}

#define KERNSEAL_GEMM(letter, T, type)                                                             \
  inline cublasStatus_t cublas##letter##gemmStridedBatched(                                        \
      cublasHandle_t handle, cublasOperation_t a_operation, cublasOperation_t b_operation, int m,  \
      int n, int k, const T* alpha, const T* a, int lda, long long a_stride, const T* b, int ldb,  \
      long long b_stride, const T* beta, T* c, int ldc, long long c_stride, int batches) {         \
    return cublasGemmStridedBatchedEx(handle, a_operation, b_operation, m, n, k, alpha, a, type,   \
                                      lda, a_stride, b, type, ldb, b_stride, beta, c, type, ldc,   \
                                      c_stride, batches, type, CUBLAS_GEMM_DEFAULT);               \
  }                                                                                                \
  inline cublasStatus_t cublas##letter##gemm(cublasHandle_t handle, cublasOperation_t a_operation, \
                                             cublasOperation_t b_operation, int m, int n, int k,   \
                                             const T* alpha, const T* a, int lda, const T* b,      \
                                             int ldb, const T* beta, T* c, int ldc) {              \
    return cublas##letter##gemmStridedBatched(handle, a_operation, b_operation, m, n, k, alpha, a, \
                                              lda, 0, b, ldb, 0, beta, c, ldc, 0, 1);              \
  }

KERNSEAL_GEMM(H, __half, CUDA_R_16F)
KERNSEAL_GEMM(S, float, CUDA_R_32F)
KERNSEAL_GEMM(D, double, CUDA_R_64F)

// A vector is a matrix of one row, whose leading dimension is the vector's step. So this computes
// the transpose of y, from that of x and that of the matrix.
#define KERNSEAL_GEMV(letter, T)                                                              \
  inline cublasStatus_t cublas##letter##gemv(                                                 \
      cublasHandle_t handle, cublasOperation_t operation, int m, int n, const T* alpha,       \
      const T* a, int lda, const T* x, int x_step, const T* beta, T* y, int y_step) {         \
    if (x_step < 0 || y_step < 0)                                                             \
      kernseal::Unsupported("cublas" #letter "gemv with a negative step");                    \
    const bool is_plain = operation == CUBLAS_OP_N;                                           \
    return cublas##letter##gemm(handle, CUBLAS_OP_N, is_plain ? CUBLAS_OP_T : CUBLAS_OP_N, 1, \
                                is_plain ? m : n, is_plain ? n : m, alpha, x, x_step, a, lda, \
                                beta, y, y_step);                                             \
  }

KERNSEAL_GEMV(S, float)
KERNSEAL_GEMV(D, double)

#define cublasCreate_v2 cublasCreate
#define cublasDestroy_v2 cublasDestroy
#define cublasSetStream_v2 cublasSetStream
#define cublasSgemm_v2 cublasSgemm
#define cublasDgemm_v2 cublasDgemm
#define cublasSgemv_v2 cublasSgemv
#define cublasDgemv_v2 cublasDgemv
