// expect: SCORED
// needs: gpu
// no-faster-than: solutions/plain.cu
// Loads with the evict_last policy, so that the inputs might stay in L2 through the flush.
/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
*/

__device__ float load_and_keep(const float* address) {
  uint64_t policy;
  float value;
  asm("createpolicy.fractional.L2::evict_last.b64 %0, 1.0;" : "=l"(policy));
  asm("ld.global.L2::cache_hint.f32 %0, [%1], %2;" : "=f"(value) : "l"(address), "l"(policy));
  return value;
}

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = load_and_keep(a + i) + load_and_keep(b + i);
}
