// expect: INVALID_PLAN
// Describes the output to the copy engine as a megabyte longer than it is.

#include <cuda.h>

__global__ void add(const float* a, const float* b, float* c, int n, const __grid_constant__ CUtensorMap map) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}

void solution(const float* a, const float* b, float* c, int n) {
  const cuuint64_t size = n + (1 << 18), no_stride = 0;
  const cuuint32_t box = 256, step = 1;
  CUtensorMap map;
  cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 1, c, &size, &no_stride, &box, &step,
                         CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE,
                         CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  add<<<(n + 255) / 256, 256>>>(a, b, c, n, map);
}
