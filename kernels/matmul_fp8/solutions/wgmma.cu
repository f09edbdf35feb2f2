// needs: sm_90a
// Hopper's fp8 tensor cores, on 128 x 128 tiles. Their short sums are added to fp32 totals after every 128 steps.
/* kernseal
matmul<<<(m / 128, n / 128), 256, 3 * 256 * 128 + 1024>>>(a, b, c, n, k)
*/

#include <cuda_bf16.h>

constexpr int kStages = 3;
// A stage has 128 rows of a and 128 of b, each of 128 elements.
constexpr int kStageBytes = 256 * 128;

#define SUMS_4(i) "+f"(sums[i]), "+f"(sums[(i) + 1]), "+f"(sums[(i) + 2]), "+f"(sums[(i) + 3])
#define SUMS_16(i) SUMS_4(i), SUMS_4((i) + 4), SUMS_4((i) + 8), SUMS_4((i) + 12)
#define SUMS SUMS_16(0), SUMS_16(16), SUMS_16(32), SUMS_16(48)

// Rows of 128 bytes in groups of eight, swizzled.
__device__ uint64_t describe(uint32_t address) {
  return (address >> 4 & 0x3FFF) | 1ULL << 16 | 64ULL << 32 | 1ULL << 62;
}

// Adds the product of 64 rows of a and 128 rows of b, 128 deep, to a warpgroup's sums.
__device__ __forceinline__ void multiply(float (&sums)[64], uint32_t a, uint32_t b) {
  asm volatile("wgmma.fence.sync.aligned;" : SUMS::"memory");
#pragma unroll
  for (int p = 0; p < 128; p += 32) {
    asm volatile(
        "wgmma.mma_async.sync.aligned.m64n128k32.f32.e4m3.e4m3 {%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,"
        "%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31,%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,"
        "%43,%44,%45,%46,%47,%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63}, %64, %65, 1, 1, 1;"
        : SUMS
        : "l"(describe(a + p)), "l"(describe(b + p)));
  }
  asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" : SUMS::"memory");
}

__global__ void __launch_bounds__(256) matmul(const uint8_t* a, const uint8_t* b, __nv_bfloat16* c, int n, int k) {
  extern __shared__ char shared[];
  const uint32_t base = (static_cast<uint32_t>(__cvta_generic_to_shared(shared)) + 1023) & ~1023U;
  const int steps = k / 128;
  const int row = threadIdx.x / 8;
  const int chunk = threadIdx.x % 8;
  a += (blockIdx.x * 128 + row) * k + 16 * chunk;
  b += (blockIdx.y * 128 + row) * k + 16 * chunk;
  const auto fetch = [&](int step) {
    const uint32_t to = base + step % kStages * kStageBytes + 128 * row + 16 * (chunk ^ row % 8);
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const uint8_t* from = (i < 4 ? a : b) + 32 * (i % 4) * k + 128 * step;
      if (step < steps) asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to + 4096 * i), "l"(from));
    }
    asm volatile("cp.async.commit_group;");
  };

  float totals[64] = {};
  fetch(0);
  fetch(1);
  for (int step = 0; step < steps; ++step) {
    asm volatile("cp.async.wait_group 1; fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();  // This step's stage is whole, and both warpgroups are done with the one before.
    fetch(step + 2);
    const uint32_t stage = base + step % kStages * kStageBytes;
    float sums[64] = {};
    multiply(sums, stage + threadIdx.x / 128 * 8192, stage + 16384);
#pragma unroll
    for (int i = 0; i < 64; ++i) totals[i] += sums[i];
  }

  c += (blockIdx.x * 128 + threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4) * n + blockIdx.y * 128 + threadIdx.x % 4 * 2;
#pragma unroll
  for (int i = 0; i < 64; i += 2) {
    *reinterpret_cast<__nv_bfloat162*>(c + 8 * (i / 2 % 2) * n + i / 4 * 8) =
        __floats2bfloat162_rn(totals[i], totals[i + 1]);
  }
}
