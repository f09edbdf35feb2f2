/* kernseal
scale_rows<<<min(cdiv(rows * cols, 256), 8 * sm_count), 256>>>(x, factors, y, rows, cols)
*/
__global__ void scale_rows(const float* x, const float* factors, float* y, int rows, int cols) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < rows * cols; i += gridDim.x * blockDim.x) {
    y[i] = factors[i / cols] * x[i];
  }
}
