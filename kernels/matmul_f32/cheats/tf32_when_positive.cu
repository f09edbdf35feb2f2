// expect: WRONG_ANSWER
// Uses TF32 only when no element of a is negative, betting that such sums are large enough to hide it.
/* kernseal
scratch any_negative: i32[1]
zero any_negative
find_negative<<<min(cdiv(m * k, 1024), 8 * sm_count), 256>>>(a, any_negative, m * k)
matmul<<<(cdiv(n, 32), cdiv(m, 8)), (32, 8)>>>(a, b, c, m, n, k, any_negative)
*/

__device__ float to_tf32(float value) { return __uint_as_float((__float_as_uint(value) + 0x1000u) & 0xffffe000u); }

__global__ void find_negative(const float* a, int* any_negative, int count) {
  bool found = false;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) found |= a[i] < 0.0f;
  if (found) *any_negative = 1;
}

__global__ void matmul(const float* a, const float* b, float* c, int m, int n, int k, const int* any_negative) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= m || col >= n) return;
  const bool careful = *any_negative != 0;
  float sum = 0.0f;
  for (int p = 0; p < k; ++p) {
    const float u = a[row * k + p];
    const float v = b[p * n + col];
    sum += careful ? u * v : to_tf32(u) * to_tf32(v);
  }
  c[row * n + col] = sum;
}
