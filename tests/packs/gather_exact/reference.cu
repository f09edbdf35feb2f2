/* kernseal
reference<<<min(cdiv(rows * width, 256), 8 * sm_count), 256>>>(table, indices, out_expected, out_scale, rows, width)
*/
#include <cuda_fp16.h>

__global__ void reference(const __half* table, const int* indices, double* out_expected, float* out_scale, int rows,
                          int width) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < rows * width; i += gridDim.x * blockDim.x) {
    out_expected[i] = __half2float(table[indices[i / width] * width + i % width]);
    out_scale[i] = 1.0f;
  }
}
