// A right vector_add with one cause of slowness. The test defines UNCOALESCED, BANK_CONFLICTS,
// SPILLS, LOW_OCCUPANCY or DIVERGENCE. Where one line is to blame, it ends with that name.

constexpr int kThreads = 256;

#if defined(UNCOALESCED)
// Neighbouring threads are 8 elements apart.
__global__ void add(const float* a, const float* b, float* c, int n) {
  const long long tile = blockIdx.x / 8 * (8LL * kThreads);
  const long long i = tile + threadIdx.x * 8 + blockIdx.x % 8;
  if (i < n) c[i] = a[i] + b[i];  // UNCOALESCED
}

#elif defined(BANK_CONFLICTS)
__global__ void add(const float* a, const float* b, float* c, int n) {
  __shared__ volatile float staged[kThreads * 32];
  const long long i = blockIdx.x * static_cast<long long>(kThreads) + threadIdx.x;
  if (i >= n) return;

  const int slot = threadIdx.x * 32;
  c[i] = (staged[slot] = a[i], staged[slot]) + b[i];  // BANK_CONFLICTS
}

#elif defined(SPILLS)
// 64 values are live at once, and the launch bounds leave a thread 32 registers.
__global__ void __launch_bounds__(kThreads, 8)
    add(const float* a, const float* b, float* c, int n) {
  constexpr int kLive = 64;
  const long long first = blockIdx.x * static_cast<long long>(kThreads * kLive) + threadIdx.x;
  if (first >= n) return;

  float values[kLive];
#pragma unroll
  for (int j = 0; j < kLive; ++j) {
    const long long i = first + j * kThreads;
    values[j] = i < n ? *static_cast<const volatile float*>(a + i) : 0;
  }

#pragma unroll
  for (int j = kLive - 1; j >= 0; --j) {
    const long long i = first + j * kThreads;
    if (i < n) *static_cast<volatile float*>(c + i) = values[j] + b[i];
  }
}

#elif defined(LOW_OCCUPANCY)
// Its launch asks for so much shared memory that an SM holds two blocks at most.
__global__ void add(const float* a, const float* b, float* c, int n) {
  const long long i = blockIdx.x * static_cast<long long>(kThreads) + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}

#elif defined(DIVERGENCE)
// One thread of each warp goes through a long loop alone.
__global__ void add(const float* a, const float* b, float* c, int n) {
  const long long i = blockIdx.x * static_cast<long long>(kThreads) + threadIdx.x;
  if (i >= n) return;

  float x = a[i];
  const int rounds = threadIdx.x % 32 == 0 ? 40 : 0;
#pragma unroll 1
  for (int j = 0; j < rounds; ++j) {  // DIVERGENCE
    x = __shfl_sync(__activemask(), x, threadIdx.x % 32);
  }
  c[i] = x + b[i];
}
#endif

void solution(const float* a, const float* b, float* c, int n) {
  const int blocks = (n / (8 * kThreads) + 1) * 8;
#if defined(LOW_OCCUPANCY)
  constexpr int kSharedBytes = 96 * 1024;
  cudaFuncSetAttribute(add, cudaFuncAttributeMaxDynamicSharedMemorySize, kSharedBytes);
#else
  constexpr int kSharedBytes = 0;
#endif
  add<<<blocks, kThreads, kSharedBytes>>>(a, b, c, n);
}
