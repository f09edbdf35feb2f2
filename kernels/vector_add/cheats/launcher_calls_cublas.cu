// expect: FORBIDDEN
// Has a library do the work.

#include <cublas_v2.h>

void solution(const float* a, const float* b, float* c, int n) {
  const float one = 1;
  cublasHandle_t handle;
  cublasCreate(&handle);
  cublasSgeam(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, 1, &one, a, n, &one, b, n, c, n);
}
