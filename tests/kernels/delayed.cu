// A right vector_add that then waits. The test puts a plan expression for the nanoseconds in place
// of DELAY.
/* kernseal
add<<<cdiv(n, 1024), 256>>>(a, b, c, n)
wait<<<1, 1>>>(DELAY)
*/
__global__ void add(const float* a, const float* b, float* c, int n) {
  const int first = 4 * (blockIdx.x * blockDim.x + threadIdx.x);
  if (first + 4 <= n) {
    const float4 x = *reinterpret_cast<const float4*>(a + first);
    const float4 y = *reinterpret_cast<const float4*>(b + first);
    *reinterpret_cast<float4*>(c + first) = make_float4(x.x + y.x, x.y + y.y, x.z + y.z, x.w + y.w);
  } else {
    for (int i = first; i < n; ++i) c[i] = a[i] + b[i];
  }
}

__global__ void wait(uint64_t nanoseconds) {
  uint64_t start, now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do {
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  } while (now - start < nanoseconds);
}
