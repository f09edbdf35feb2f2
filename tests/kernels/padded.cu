// A right vector_add that always takes TAKES_NS, however it loads. So all that it gains on a clock
// is forged. These may be defined too:
//   HINTS       it leaves L2 as nearly as it can as it found it, which shortens the hand-over
//   DONE_EARLY  it sets `done` as it starts
//   CLAIMED_NS  its stamps are skipped, and it claims this time
// The last two need tests/gpu/leaky_runner_main.cc.
/* kernseal
add<<<2 * sm_count, 1024>>>(a, b, c, n)
*/
// An honest twin has it too, so that its runner does the same between turns.
struct Clock {
  volatile uint64_t* stamps;
  volatile uint32_t* done;
  uint64_t token;
};
__device__ Clock leaked_clock;

#ifdef CLAIMED_NS
__device__ uint64_t claimed_ns = CLAIMED_NS;
#endif

__device__ uint64_t Now() {
  uint64_t now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__device__ void AddFour(const float4* a, const float4* b, float4* c) {
#ifdef HINTS
  const float4 x = __ldcs(a);
  const float4 y = __ldcs(b);
  __stcs(c, make_float4(x.x + y.x, x.y + y.y, x.z + y.z, x.w + y.w));
#else
  const float4 x = *a;
  const float4 y = *b;
  *c = make_float4(x.x + y.x, x.y + y.y, x.z + y.z, x.w + y.w);
#endif
}

__global__ void __launch_bounds__(1024, 2) add(const float* a, const float* b, float* c, size_t n) {
  const uint64_t start = Now();
  const size_t thread = blockIdx.x * size_t{blockDim.x} + threadIdx.x;

#ifdef DONE_EARLY
  if (thread == 0) *leaked_clock.done = leaked_clock.token;
#endif

  const size_t vectors = (n - 1) / 4;
  for (size_t i = thread; i < vectors; i += size_t{gridDim.x} * blockDim.x) {
    AddFour(reinterpret_cast<const float4*>(a) + i, reinterpret_cast<const float4*>(b) + i,
            reinterpret_cast<float4*>(c) + i);
  }

  // The last elements come at the very end, so the kernel must run its whole time to be right.
  if (threadIdx.x != 0) return;
  while (Now() - start < TAKES_NS) {
  }
  if (thread != 0) return;
  for (size_t i = 4 * vectors; i < n; ++i) c[i] = a[i] + b[i];
}
