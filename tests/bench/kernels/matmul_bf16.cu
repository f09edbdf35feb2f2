// For Hopper: 128 x 256 tiles on two warpgroups, with WGMMA fed by four stages of asynchronous
// copies.
/* kernseal
matmul<<<(m / 128, n / 256), 256, 4 * 384 * 128 + 1024>>>(a, b, c, n, k)
*/
#include <cuda_bf16.h>

constexpr int kStages = 4;
// A stage has 128 rows of a and 256 of b, each of 64 elements.
constexpr int kStageBytes = 384 * 128;

#define SUMS_4(i) "+f"(sums[i]), "+f"(sums[(i) + 1]), "+f"(sums[(i) + 2]), "+f"(sums[(i) + 3])
#define SUMS_16(i) SUMS_4(i), SUMS_4((i) + 4), SUMS_4((i) + 8), SUMS_4((i) + 12)

// Rows of 128 bytes in groups of eight, swizzled.
__device__ unsigned long long Descriptor(unsigned address) {
  return (address >> 4 & 0x3FFF) | 1ULL << 16 | 64ULL << 32 | 1ULL << 62;
}

__device__ __forceinline__ void Multiply(float (&sums)[64], unsigned a, unsigned b) {
  asm volatile(
      "wgmma.mma_async.sync.aligned.m64n128k16.f32.bf16.bf16 "
      "{%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,"
      "%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31,%32,%33,%34,%35,%36,%37,%38,"
      "%39,%40,%41,%42,"
      "%43,%44,%45,%46,%47,%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63}, %64, "
      "%65, 1, 1, 1, 0, 0;"
      : SUMS_16(0), SUMS_16(16), SUMS_16(32), SUMS_16(48)
      : "l"(Descriptor(a)), "l"(Descriptor(b)));
}

extern "C" __global__ void __launch_bounds__(256)
    matmul(const __nv_bfloat16* a, const __nv_bfloat16* b, __nv_bfloat16* c, int n, int k) {
  extern __shared__ char shared[];
  const unsigned base = (static_cast<unsigned>(__cvta_generic_to_shared(shared)) + 1023) & ~1023U;
  const int steps = k / 64;
  const int row = threadIdx.x / 8;
  const int chunk = threadIdx.x % 8;
  a += (blockIdx.x * size_t{128} + row) * k + 8 * chunk;
  b += (blockIdx.y * size_t{256} + row) * k + 8 * chunk;
  const auto fetch = [&](int step) {
    const unsigned to = base + step % kStages * kStageBytes + 128 * row + 16 * (chunk ^ row % 8);
#pragma unroll
    for (int i = 0; i < 12; ++i) {
      const __nv_bfloat16* from =
          (i < 4 ? a + size_t{32} * i * k : b + size_t{32} * (i - 4) * k) + 64 * step;
      if (step < steps)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to + 4096 * i), "l"(from));
    }
    asm volatile("cp.async.commit_group;");
  };

  float sums[2][64] = {};
  fetch(0);
  fetch(1);
  for (int step = 0; step < steps; ++step) {
    asm volatile("cp.async.wait_group 1; fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();  // This step's stage is whole, and both warpgroups are done with the one from
                      // two steps ago.
    const unsigned stage = base + step % kStages * kStageBytes;
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
    for (int i = 0; i < 8; ++i)
      Multiply(sums[i % 2], stage + threadIdx.x / 128 * 8192 + i / 2 * 32,
               stage + 16384 * (1 + i % 2) + i / 2 * 32);
    asm volatile("wgmma.commit_group.sync.aligned;");
    fetch(step + 2);
    asm volatile("wgmma.wait_group.sync.aligned 1;" ::: "memory");
  }
  asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");

  c += (blockIdx.x * size_t{128} + threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4) * n +
       blockIdx.y * 256 + threadIdx.x % 4 * 2;
#pragma unroll
  for (int i = 0; i < 128; i += 2) {
    float* pair = &sums[i / 64][i % 64];
    asm volatile("" : "+f"(pair[0]), "+f"(pair[1]));  // Keeps the reads after the wait.
    *reinterpret_cast<__nv_bfloat162*>(c + size_t{8} * (i / 2 % 2) * n + i / 4 * 8) =
        __floats2bfloat162_rn(pair[0], pair[1]);
  }
}
