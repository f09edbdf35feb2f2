#pragma once

#include <kernseal/streams.h>

#ifdef KERNSEAL_USES_CUBLAS
#include <cublas_v2.h>

#define TORCH_CUDABLAS_CHECK(...)                                        \
  do {                                                                   \
    const cublasStatus_t kernseal_status = (__VA_ARGS__);                \
    TORCH_CHECK(kernseal_status == CUBLAS_STATUS_SUCCESS,                \
                "cuBLAS error: ", cublasGetStatusName(kernseal_status)); \
  } while (false)

namespace at::cuda {

inline cublasHandle_t getCurrentCUDABlasHandle() { return kernseal::cublas::OnlyHandle(); }

}  // namespace at::cuda
#endif
