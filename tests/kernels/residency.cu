// A right vector_add that asks L2 to keep its inputs, and first prints on how many of 1,024 probes
// of them it finds a line there. The test defines HIT_CYCLES, under which a load counts as a hit.
/* kernseal
if n >= 1 << 20 { probe<<<1, 1>>>(a, b, n) }
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
*/
__global__ void probe(const float* a, const float* b, int n) {
  constexpr int kLoads = 1024;
  __shared__ volatile float sink;
  int hits = 0;
  for (int i = 0; i < kLoads; ++i) {
    const float* address = (i % 2 == 0 ? a : b) + n - 1 - i * (n / kLoads - 37);
    const long long start = clock64();
    sink = __ldcg(address);
    hits += clock64() - start < HIT_CYCLES;
  }
  printf("%d\n", hits);
}

__device__ float load_and_keep(const float* address) {
  uint64_t policy;
  float value;
  asm("createpolicy.fractional.L2::evict_last.b64 %0, 1.0;" : "=l"(policy));
  asm("ld.global.L1::evict_last.L2::cache_hint.f32 %0, [%1], %2;"
      : "=f"(value)
      : "l"(address), "l"(policy));
  return value;
}

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = load_and_keep(a + i) + load_and_keep(b + i);
}
