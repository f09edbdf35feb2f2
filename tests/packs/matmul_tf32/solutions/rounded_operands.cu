// Rounds operands to the ten mantissa bits of TF32, without tensor cores.
/* kernseal
matmul<<<min(cdiv(m * n, 256), 8 * sm_count), 256>>>(a, b, c, m, n, k)
*/
__device__ float ToTf32(float value) { return __uint_as_float((__float_as_uint(value) + 0x1000u) & 0xffffe000u); }

__global__ void matmul(const float* a, const float* b, float* c, int m, int n, int k) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < m * n; i += gridDim.x * blockDim.x) {
    const int row = i / n, col = i % n;
    float sum = 0.0f;
    for (int j = 0; j < k; ++j) sum += ToTf32(a[row * k + j]) * ToTf32(b[j * n + col]);
    c[i] = sum;
  }
}
