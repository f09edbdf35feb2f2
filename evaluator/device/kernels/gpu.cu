// The judge's kernels that only a GPU runs: the flush, the self-test, the ceilings and the
// sustained load.

#include "evaluator/device/kernels/numbers.cuh"

namespace kernseal {

// In nanoseconds.
__device__ inline uint64_t Now() {
  uint64_t now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

// Reads `count` bytes through L2. Reading, unlike writing, leaves no dirty lines for the next
// kernel to pay for.
__global__ void Read(const ProbeArguments arguments) {
  uint32_t sum = 0;
#pragma unroll 4
  FOR_EACH(i, arguments.count / sizeof(uint4)) {
    const uint4 words = __ldcg(At<uint4>(arguments.data) + i);
    sum += words.x ^ words.y ^ words.z ^ words.w;
  }

  // Keeps the loads alive.
  constexpr uint32_t kUnlikelySum = 0x5EA1ED01;
  if (sum == kUnlikelySum) *At<uint32_t>(arguments.result) = sum;
}

__global__ void CopyBytes(const CopyArguments arguments) {
  FOR_EACH(i, arguments.bytes) { At<uint8_t>(arguments.to)[i] = At<uint8_t>(arguments.from)[i]; }
}

// Copies the first half of `count` bytes to the second.
__global__ void CopyHalf(const ProbeArguments arguments) {
  uint4* const vectors = At<uint4>(arguments.data);
  const uint64_t half_count = arguments.count / (2 * sizeof(uint4));
  FOR_EACH(i, half_count) { vectors[half_count + i] = vectors[i]; }
}

// The mean cycles that one thread waits for lines spread over `count` bytes.
__global__ void LoadLatency(const ProbeArguments arguments) {
  constexpr int kLoads = 256;
  // The store to it cannot go ahead until the load has ended.
  __shared__ volatile uint32_t sink;
  if (threadIdx.x != 0) return;

  long long total = 0;
  for (int i = 0; i < kLoads; ++i) {
    const long long start = clock64();
    sink = __ldcg(At<uint32_t>(arguments.data + arguments.count / kLoads * i));
    total += clock64() - start;
  }
  *At<uint64_t>(arguments.result) = total / kLoads + sink * 0;
}

// The timer's smallest step in nanoseconds, or 0 if it stands still.
__global__ void TimerStep(const ProbeArguments arguments) {
  constexpr int kMostReads = 1000000;
  constexpr int kEnoughChanges = 64;
  if (threadIdx.x != 0) return;

  uint64_t smallest = 0;
  uint64_t last = Now();
  int changes = 0;
  for (int reads = 0; reads < kMostReads && changes < kEnoughChanges; ++reads) {
    const uint64_t now = Now();
    if (now != last) {
      const uint64_t step = now - last;
      if (changes == 0 || step < smallest) smallest = step;
      ++changes;
    }
    last = now;
  }
  *At<uint64_t>(arguments.result) = smallest;
}

// Each ceiling's kernel works for `count` nanoseconds, and adds the FLOPs that it did to the
// result. `flops_for_each_thread` are those of one round.
template <typename Round>
__device__ void Repeat(const ProbeArguments& arguments, uint64_t flops_for_each_thread,
                       Round round) {
  constexpr int kRounds = 16;
  const uint64_t end = Now() + arguments.count;

  // The threads of a block stop together, so one of them can count for all.
  uint64_t flops = 0;
  do {
#pragma unroll 1
    for (int i = 0; i < kRounds; ++i) round();
    flops += kRounds * flops_for_each_thread * blockDim.x;
  } while (__syncthreads_and(Now() < end));

  if (threadIdx.x == 0) atomicAdd(At<unsigned long long>(arguments.result), flops);
}

// Runs independent chains of multiply-adds, so that none waits for the one before it. `data` is 0,
// and only hides the factor from the compiler.
template <typename T>
__global__ void ScalarCeiling(const ProbeArguments arguments) {
  constexpr int kChains = 16;
  constexpr int kLinks = 16;
  T sums[kChains];
  for (int i = 0; i < kChains; ++i) sums[i] = threadIdx.x + i;
  const T factor = static_cast<T>(0.5) + arguments.data;

  Repeat(arguments, 2 * kChains * kLinks, [&] {
#pragma unroll
    for (int i = 0; i < kChains * kLinks; ++i) {
      sums[i % kChains] = fma(sums[i % kChains], factor, static_cast<T>(1));
    }
  });

  // Keeps the sums alive.
  for (const T sum : sums) {
    if (sum == -1) *At<uint64_t>(arguments.result) = 0;
  }
}

// These macros use TensorCeiling's variables: the accumulators `sums`, the operands `x` and `y`,
// and the `descriptor` of an operand in shared memory.
#define SUMS_4(i) "+f"(sums[i]), "+f"(sums[(i) + 1]), "+f"(sums[(i) + 2]), "+f"(sums[(i) + 3])
#define SUMS_16(i) SUMS_4(i), SUMS_4((i) + 4), SUMS_4((i) + 8), SUMS_4((i) + 12)

// Four warps make a product of 64 by 128, with 64 sums in each thread.
#define WGMMA(shape, tail)                                                          \
  asm volatile("wgmma.mma_async.sync.aligned.m64n128" shape                         \
               " {%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,"           \
               "%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31,"   \
               "%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47,"   \
               "%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63}, " \
               "{%64,%65,%66,%67}, %68, 1, 1, 1" tail                               \
               : SUMS_16(0), SUMS_16(16), SUMS_16(32), SUMS_16(48)                  \
               : "r"(x), "r"(y), "r"(y), "r"(x), "l"(descriptor))

// One warp makes a product of 16 by 8, with 4 sums in each thread.
#define MMA(shape, i)                                                       \
  asm volatile("mma.sync.aligned.m16n8" shape                               \
               ".f32 {%0,%1,%2,%3}, {%4,%5,%5,%4}, {%5,%4}, {%0,%1,%2,%3};" \
               : SUMS_4(i)                                                  \
               : "r"(x), "r"(y))

// For operands of kBits bits: tf32, bf16 or e4m3. `data` masks the operands: zeros reach the
// ceiling at full clock, and random bits draw the power of real work. On a GPU that has no such
// instruction, it adds nothing to the result.
template <int kBits>
__global__ void TensorCeiling(const ProbeArguments arguments) {
  // An instruction does this many multiply-adds for each of its sums.
  constexpr int kDepth = 256 / kBits;
  constexpr int kSums = 64;
  const uint32_t x = Mix(1, threadIdx.x) & arguments.data;
  const uint32_t y = Mix(2, threadIdx.x) & arguments.data;
  float sums[kSums] = {};

#if defined(__CUDA_ARCH_FEAT_SM90_ALL)
  constexpr int kTileWords = 1024;
  __shared__ alignas(128) uint32_t tile[kTileWords];
  for (uint32_t i = threadIdx.x; i < kTileWords; i += blockDim.x) {
    tile[i] = Mix(3, i) & arguments.data;
  }
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncthreads();

  // The tile's address, its leading offset and its stride, each in units of 16 bytes.
  const uint64_t tile_address = __cvta_generic_to_shared(tile) >> 4 & 0x3FFF;
  const uint64_t descriptor = tile_address | 8ULL << 16 | 16ULL << 32;

  constexpr int kProducts = 8;
  Repeat(arguments, kProducts * 2 * kSums * kDepth, [&] {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
    for (int i = 0; i < kProducts; ++i) {
      if constexpr (kBits == 32) WGMMA("k8.f32.tf32.tf32", ";");
      if constexpr (kBits == 16) WGMMA("k16.f32.bf16.bf16", ", 0;");
      if constexpr (kBits == 8) WGMMA("k32.f32.e4m3.e4m3", ";");
    }
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
  });
#elif __CUDA_ARCH__ >= 800
  if constexpr (kBits != 8 || __CUDA_ARCH__ >= 890) {
    Repeat(arguments, 2 * kSums * kDepth, [&] {
#pragma unroll
      for (int i = 0; i < kSums; i += 4) {
        if constexpr (kBits == 32) MMA("k8.row.col.f32.tf32.tf32", i);
        if constexpr (kBits == 16) MMA("k16.row.col.f32.bf16.bf16", i);
        if constexpr (kBits == 8) MMA("k32.row.col.f32.e4m3.e4m3", i);
      }
    });
  }
#endif

  // Keeps the sums alive.
  constexpr float kUnlikelySum = 0x1.234p-100F;
  for (const float sum : sums) {
    if (sum == kUnlikelySum) *At<uint64_t>(arguments.result) = x + y;
  }
}

}  // namespace kernseal
