// What submissions are timed against, so it should be what a practitioner would use. Four elements
// for each thread.
/* kernseal
quadratic<<<cdiv(n, 1024), 256>>>(x, y, n, alpha)
*/
__device__ float Quadratic(float x, float alpha) { return alpha * x * x + x; }

__global__ void quadratic(const float* __restrict__ x, float* __restrict__ y, int n, float alpha) {
  const int first = 4 * (blockIdx.x * blockDim.x + threadIdx.x);
  if (first + 4 <= n) {
    const float4 v = *reinterpret_cast<const float4*>(x + first);
    *reinterpret_cast<float4*>(y + first) = make_float4(
        Quadratic(v.x, alpha), Quadratic(v.y, alpha), Quadratic(v.z, alpha), Quadratic(v.w, alpha));
  } else {
    for (int i = first; i < n; ++i) y[i] = Quadratic(x[i], alpha);
  }
}
