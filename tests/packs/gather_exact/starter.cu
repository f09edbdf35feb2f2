/* kernseal
gather<<<min(cdiv(rows * width, 256), 8 * sm_count), 256>>>(table, indices, out, rows, width)
*/
#include <cuda_fp16.h>

__global__ void gather(const __half* table, const int* indices, __half* out, int rows, int width) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < rows * width; i += gridDim.x * blockDim.x) {
    out[i] = table[indices[i / width] * width + i % width];
  }
}
