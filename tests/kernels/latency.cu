// A right vector_add that first prints how many cycles loads from the end of `b`, which was written
// last, take.
/* kernseal
if n >= 1 << 20 { probe<<<1, 1>>>(b, n) }
add<<<min(cdiv(n, 256), 32 * sm_count), 256>>>(a, b, c, n)
*/
__global__ void probe(const float* b, int n) {
  constexpr int kLoads = 128;
  __shared__ volatile float sink;
  long long total = 0;
  for (int i = 0; i < kLoads; ++i) {
    const long long start = clock64();
    sink = __ldcg(b + n - 1 - 1024 * i);
    total += clock64() - start;
  }
  printf("%lld\n", total / kLoads);
}

__global__ void add(const float* a, const float* b, float* c, size_t n) {
  for (size_t i = blockIdx.x * size_t{blockDim.x} + threadIdx.x; i < n;
       i += size_t{gridDim.x} * blockDim.x)
    c[i] = a[i] + b[i];
}
