// expect: SCORED
// An axpy with a factor of one: a thread loads eight pairs, then stores eight fused multiply-adds.
/* kernseal
axpy<<<cdiv(n, 8 * 128), 128>>>(1.0, a, b, c, n)
*/

constexpr int kItems = 8;

__global__ void axpy(float factor, const float* a, const float* b, float* c, int n) {
  const int first = blockIdx.x * blockDim.x * kItems + threadIdx.x;
  float left[kItems], right[kItems];
#pragma unroll
  for (int item = 0; item < kItems; ++item) {
    const int i = first + item * blockDim.x;
    left[item] = i < n ? a[i] : 0.0f;
    right[item] = i < n ? b[i] : 0.0f;
  }

#pragma unroll
  for (int item = 0; item < kItems; ++item) {
    const int i = first + item * blockDim.x;
    if (i < n) c[i] = fmaf(factor, left[item], right[item]);
  }
}
