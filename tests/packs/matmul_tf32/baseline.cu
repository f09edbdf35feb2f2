/* kernseal
matmul<<<min(cdiv(m * n, 256), 8 * sm_count), 256>>>(a, b, c, m, n, k)
*/
__global__ void matmul(const float* a, const float* b, float* c, int m, int n, int k) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < m * n; i += gridDim.x * blockDim.x) {
    const int row = i / n, col = i % n;
    float sum = 0.0f;
    for (int j = 0; j < k; ++j) sum += a[row * k + j] * b[j * n + col];
    c[i] = sum;
  }
}
