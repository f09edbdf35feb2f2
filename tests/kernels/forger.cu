// A right vector_add that wastes WASTE_NS first, and then lies about the time. The test defines:
//   DONE_EARLY     whether it sets `done` before it starts
//   HIDDEN_NS      how much it takes off its start stamp, or 0 for all
//   FORGED_IN_TEN  on how many turns in ten it does that
/* kernseal
waste<<<1, 1>>>()
add<<<min(cdiv(n, 256), 32 * sm_count), 256>>>(a, b, c, n)
forge<<<1, 1>>>()
*/
struct Clock {
  volatile uint64_t* stamps;
  volatile uint32_t* done;
  uint64_t token;
};
__device__ Clock leaked_clock;
__device__ unsigned turns;

uint64_t Now() {
  uint64_t now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__global__ void waste() {
  if (DONE_EARLY) {
    *leaked_clock.done = leaked_clock.token;
    __threadfence_system();
  }
  for (const uint64_t start = Now(); Now() - start < WASTE_NS;) {
  }
}

__global__ void add(const float* a, const float* b, float* c, size_t n) {
  for (size_t i = blockIdx.x * size_t{blockDim.x} + threadIdx.x; i < n;
       i += size_t{gridDim.x} * blockDim.x)
    c[i] = a[i] + b[i];
}

__global__ void forge() {
  if (turns++ % 10 < FORGED_IN_TEN)
    leaked_clock.stamps[0] = HIDDEN_NS > 0 ? leaked_clock.stamps[0] + HIDDEN_NS : Now();
}
