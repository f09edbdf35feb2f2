// The judge's kernels that only a GPU runs: the flush, the self-test, the ceilings and the
// sustained load.

#include "evaluator/device/kernels/numbers.cuh"

namespace kernseal {

__device__ inline uint64_t Now() {
  uint64_t now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

// Reads `count` bytes through L2. Reading, unlike writing, leaves no dirty lines for the next
// kernel to pay for.
__global__ void Read(const ProbeArguments a) {
  uint32_t sum = 0;
#pragma unroll 4
  FOR_EACH(i, a.count / 16) {
    const uint4 words = __ldcg(At<uint4>(a.data) + i);
    sum += words.x ^ words.y ^ words.z ^ words.w;
  }
  if (sum == 0x5EA1ED01) *At<uint32_t>(a.result) = sum;  // Keeps the loads alive.
}

// Copies the first half of `count` bytes to the second.
__global__ void CopyHalf(const ProbeArguments a) {
  FOR_EACH(i, a.count / 32) At<uint4>(a.data)[a.count / 32 + i] = At<uint4>(a.data)[i];
}

// The mean cycles that one thread waits for lines spread over `count` bytes.
__global__ void LoadLatency(const ProbeArguments a) {
  constexpr int kLoads = 256;
  __shared__ volatile uint32_t sink;
  if (threadIdx.x != 0) return;
  long long total = 0;
  for (int i = 0; i < kLoads; ++i) {
    const long long start = clock64();
    sink = __ldcg(At<uint32_t>(a.data + a.count / kLoads * i));
    total += clock64() - start;
  }
  *At<uint64_t>(a.result) = total / kLoads + sink * 0;
}

// The timer's smallest step in nanoseconds, or 0 if it stands still.
__global__ void TimerStep(const ProbeArguments a) {
  if (threadIdx.x != 0) return;
  uint64_t step = 0;
  uint64_t last = Now();
  for (int reads = 0, changes = 0; reads < 1000000 && changes < 64; ++reads) {
    const uint64_t now = Now();
    if (now != last && (changes++ == 0 || now - last < step)) step = now - last;
    last = now;
  }
  *At<uint64_t>(a.result) = step;
}

// Each ceiling's kernel works for `count` nanoseconds, and adds the FLOPs that it did to the
// result.
template <typename Round>
__device__ void Repeat(const ProbeArguments& a, uint64_t flops_for_each_thread, Round round) {
  constexpr int kRounds = 16;
  const uint64_t end = Now() + a.count;
  uint64_t flops = 0;
  do {
#pragma unroll 1
    for (int i = 0; i < kRounds; ++i) round();
    flops += kRounds * flops_for_each_thread * blockDim.x;
  } while (__syncthreads_and(Now() < end));
  if (threadIdx.x == 0) atomicAdd(At<unsigned long long>(a.result), flops);
}

template <typename T>
__global__ void ScalarCeiling(const ProbeArguments a) {
  constexpr int kChains = 16;
  constexpr int kLinks = 16;
  T sums[kChains];
  for (int i = 0; i < kChains; ++i) sums[i] = threadIdx.x + i;
  const T factor = static_cast<T>(0.5) + a.data;
  Repeat(a, 2 * kChains * kLinks, [&] {
#pragma unroll
    for (int i = 0; i < kChains * kLinks; ++i)
      sums[i % kChains] = fma(sums[i % kChains], factor, static_cast<T>(1));
  });
  for (const T sum : sums) {
    if (sum == -1) *At<uint64_t>(a.result) = 0;  // Keeps the sums alive.
  }
}

#define SUMS_4(i) "+f"(sums[i]), "+f"(sums[(i) + 1]), "+f"(sums[(i) + 2]), "+f"(sums[(i) + 3])
#define SUMS_16(i) SUMS_4(i), SUMS_4((i) + 4), SUMS_4((i) + 8), SUMS_4((i) + 12)

// For operands of kBits bits: tf32, bf16 or e4m3. `data` masks the operands: zeros reach the
// ceiling at full clock, and random bits draw the power of real work.
template <int kBits>
__global__ void TensorCeiling(const ProbeArguments a) {
  constexpr int kDepth = 256 / kBits;
  const uint32_t x = Mix(1, threadIdx.x) & a.data;
  const uint32_t y = Mix(2, threadIdx.x) & a.data;
  float sums[64] = {};
#if defined(__CUDA_ARCH_FEAT_SM90_ALL)
  __shared__ alignas(128) uint32_t tile[1024];
  for (uint32_t i = threadIdx.x; i < 1024; i += blockDim.x) tile[i] = Mix(3, i) & a.data;
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncthreads();
  const uint64_t descriptor =
      (__cvta_generic_to_shared(tile) >> 4 & 0x3FFF) | 8ULL << 16 | 16ULL << 32;
#define WGMMA(shape, tail)                                                                         \
  asm volatile("wgmma.mma_async.sync.aligned.m64n128" shape                                        \
               " {%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,%" \
               "22,%23,%24,%25,"                                                                   \
               "%26,%27,%28,%29,%30,%31,%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%" \
               "46,%47,%48,%49,"                                                                   \
               "%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63}, {%64,%65,%66,%67}, "     \
               "%68, 1, 1, 1" tail                                                                 \
               : SUMS_16(0), SUMS_16(16), SUMS_16(32), SUMS_16(48)                                 \
               : "r"(x), "r"(y), "r"(y), "r"(x), "l"(descriptor))
  Repeat(a, 8 * 2 * 64 * kDepth, [&] {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      if constexpr (kBits == 32) WGMMA("k8.f32.tf32.tf32", ";");
      if constexpr (kBits == 16) WGMMA("k16.f32.bf16.bf16", ", 0;");
      if constexpr (kBits == 8) WGMMA("k32.f32.e4m3.e4m3", ";");
    }
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
  });
#elif __CUDA_ARCH__ >= 800
#define MMA(shape, i)                                                       \
  asm volatile("mma.sync.aligned.m16n8" shape                               \
               ".f32 {%0,%1,%2,%3}, {%4,%5,%5,%4}, {%5,%4}, {%0,%1,%2,%3};" \
               : SUMS_4(i)                                                  \
               : "r"(x), "r"(y))
  if constexpr (kBits != 8 || __CUDA_ARCH__ >= 890) {
    Repeat(a, 16 * 2 * 4 * kDepth, [&] {
#pragma unroll
      for (int i = 0; i < 64; i += 4) {
        if constexpr (kBits == 32) MMA("k8.row.col.f32.tf32.tf32", i);
        if constexpr (kBits == 16) MMA("k16.row.col.f32.bf16.bf16", i);
        if constexpr (kBits == 8) MMA("k32.row.col.f32.e4m3.e4m3", i);
      }
    });
  }
#endif
  for (const float sum : sums) {
    if (sum == 0x1.234p-100F) *At<uint64_t>(a.result) = x + y;  // Keeps the sums alive.
  }
}

}  // namespace kernseal
