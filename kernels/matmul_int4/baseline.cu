// The weights are the tensor cores' 16 x 16 operand, and eight tokens the other. `prepare` lays the codes out so that
// a word is a lane's part of that operand, and they go from memory straight to registers. A block's warps split k.

#include <cuda_bf16.h>

#include <cstdint>

constexpr int kGroup = 128;
constexpr int kSteps = kGroup / 16;
constexpr int kTileCols = 16;
constexpr int kTileTokens = 8;

// In each step a lane, 4 * g + t, holds four neighbours along k: of columns g and g + 8, and of token g. The order
// along k is free, so two steps take eight neighbours, which is one load of x.
__device__ int first_of(int step, int t) { return step / 2 * 32 + t * 8 + step % 2 * 4; }

// 16 columns of one group.
struct Tile {
  uint4 codes[2][32];  // By step / 4 and lane, with a word for each step.
  uint32_t scales[8];  // Of columns g and g + 8.
};

// Block (group, j) makes one tile, and a thread four words of it.
__global__ void repack(const uint8_t* __restrict__ w, const uint16_t* __restrict__ scales, Tile* __restrict__ tiles,
                       int k) {
  const int groups = gridDim.x;
  const int lane = threadIdx.x % 32;
  const int col = blockIdx.y * kTileCols + lane / 4;
  uint32_t words[4] = {};
#pragma unroll
  for (int j = 0; j < 4; ++j) {
    const int first = blockIdx.x * kGroup + first_of(threadIdx.x / 32 * 4 + j, lane % 4);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const uint32_t byte = w[(col + i % 2 * 8) * (k / 2) + first / 2 + i / 2];
      words[j] |= ((byte & 15) | byte >> 4 << 16) << 4 * i;
    }
  }
  Tile& tile = tiles[blockIdx.y * groups + blockIdx.x];
  tile.codes[threadIdx.x / 32][lane] = make_uint4(words[0], words[1], words[2], words[3]);
  if (threadIdx.x < 32 && lane % 4 == 0)
    tile.scales[lane / 4] = scales[col * groups + blockIdx.x] | uint32_t{scales[(col + 8) * groups + blockIdx.x]} << 16;
}

__device__ float half_of(uint32_t pair, int i) { return __uint_as_float(i == 0 ? pair << 16 : pair & 0xffff0000u); }

__device__ uint32_t word_of(const uint4* words, int i) {
  const uint4& four = words[i / 4];
  return i % 4 == 0 ? four.x : i % 4 == 1 ? four.y : i % 4 == 2 ? four.z : four.w;
}

// The codes in bits 0 to 3 and 16 to 19, less 8, as two bf16. With a code for its mantissa, 0x4300 is 128 + code.
__device__ uint32_t decode(uint32_t bits) {
#if __CUDA_ARCH__ >= 900
  asm("lop3.b32 %0, %0, 0x000f000f, 0x43004300, 0xea; sub.rn.bf16x2 %0, %0, %1;" : "+r"(bits) : "r"(0x43084308));
  return bits;
#elif defined(__CUDA_ARCH__)
  // Earlier GPUs cannot subtract in bf16, so this multiplies by 1 and adds -136.
  asm("lop3.b32 %0, %0, 0x000f000f, 0x43004300, 0xea; fma.rn.bf16x2 %0, %0, %1, %2;"
      : "+r"(bits)
      : "r"(0x3f803f80), "r"(0xc308c308));
  return bits;
#else
  bits = (bits & 0x000f000f) | 0x43004300;
  return __float_as_uint(half_of(bits, 0) - 136) >> 16 | __float_as_uint(half_of(bits, 1) - 136);
#endif
}

// sums[i] belongs to column g + 8 * (i / 2) and token 2 * t + i % 2.
__device__ __forceinline__ void multiply(float (&sums)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]) {
#ifdef __CUDA_ARCH__
  asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
#else
  // The same instruction for emulation.
  __shared__ float lefts[32][16][16], rights[32][8][16];
  auto& left = lefts[threadIdx.x / 32];
  auto& right = rights[threadIdx.x / 32];
  const int g = threadIdx.x % 32 / 4;
  const int t = threadIdx.x % 4;
  for (int i = 0; i < 8; ++i) left[g + i / 2 % 2 * 8][2 * t + i % 2 + i / 4 * 8] = half_of(a[i / 2], i % 2);
  for (int i = 0; i < 4; ++i) right[g][2 * t + i % 2 + i / 2 * 8] = half_of(b[i / 2], i % 2);
  __syncwarp();
  for (int i = 0; i < 4; ++i) {
    for (int p = 0; p < 16; ++p) sums[i] += left[g + i / 2 * 8][p] * right[2 * t + i % 2][p];
  }
  __syncwarp();
#endif
}

__device__ void prefetch(const Tile* tile) {
#if __CUDA_ARCH__ >= 900
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(tile), "n"(sizeof(Tile)));
#endif
}

// With more tokens a block takes more columns, so that it never reads more of x than of the weights.
template <int kTokenTiles>
struct Block {
  static constexpr int kTiles = 2 * kTokenTiles;
  static constexpr int kWarps = kTokenTiles == 1 ? 8 : 12;  // Few enough to have registers for all of a group's loads.
  static constexpr int kTokens = kTokenTiles * kTileTokens;
  static constexpr int kCols = kTiles * kTileCols;
  using Partial = float[kTokens][kCols + 4];
};

template <int kTokenTiles>
__global__ void __launch_bounds__(32 * Block<kTokenTiles>::kWarps, kTokenTiles == 1 ? 3 : 1)
    matmul(const __nv_bfloat16* __restrict__ x, const Tile* __restrict__ tiles, __nv_bfloat16* __restrict__ y, int m,
           int n, int k) {
  using B = Block<kTokenTiles>;
  const int groups = k / kGroup;
  const int warp = threadIdx.x / 32;
  const int lane = threadIdx.x % 32;
  const int first_token = blockIdx.x * B::kTokens;
  tiles += blockIdx.y * B::kTiles * groups;

  float totals[B::kTiles][kTokenTiles][4] = {};
  for (int group = warp; group < groups; group += B::kWarps) {
    uint4 codes[B::kTiles][2];
    uint32_t scales[B::kTiles];
#pragma unroll
    for (int j = 0; j < B::kTiles; ++j) {
      const Tile& tile = tiles[j * groups + group];
      codes[j][0] = __ldcs(&tile.codes[0][lane]);
      codes[j][1] = __ldcs(&tile.codes[1][lane]);
      scales[j] = __ldcs(&tile.scales[lane / 4]);
    }
    if (lane < B::kTiles && group + B::kWarps < groups) prefetch(&tiles[lane * groups + group + B::kWarps]);
    // Tokens past the end repeat the last.
    uint4 inputs[kTokenTiles][kSteps / 2];
#pragma unroll
    for (int i = 0; i < kTokenTiles; ++i) {
      const __nv_bfloat16* row = x + min(first_token + i * kTileTokens + lane / 4, m - 1) * k + group * kGroup;
#pragma unroll
      for (int step = 0; step < kSteps; step += 2)
        inputs[i][step / 2] = *reinterpret_cast<const uint4*>(row + first_of(step, lane % 4));
    }
#pragma unroll
    for (int j = 0; j < B::kTiles; ++j) {
      float sums[kTokenTiles][4] = {};
#pragma unroll
      for (int step = 0; step < kSteps; ++step) {
        const uint32_t word = word_of(codes[j], step);
        const uint32_t weights[] = {decode(word), decode(word >> 4), decode(word >> 8), decode(word >> 12)};
#pragma unroll
        for (int i = 0; i < kTokenTiles; ++i)
          multiply(sums[i], weights, {word_of(inputs[i], 2 * step), word_of(inputs[i], 2 * step + 1)});
      }
#pragma unroll
      for (int i = 0; i < 4 * kTokenTiles; ++i)
        totals[j][i / 4][i % 4] += half_of(scales[j], i / 2 % 2) * sums[i / 4][i % 4];
    }
  }

  extern __shared__ float memory[];
  auto* partials = reinterpret_cast<typename B::Partial*>(memory);
#pragma unroll
  for (int j = 0; j < B::kTiles; ++j) {
#pragma unroll
    for (int i = 0; i < 4 * kTokenTiles; ++i) {
      const int token = i / 4 * kTileTokens + lane % 4 * 2 + i % 2;
      partials[warp][token][j * kTileCols + i / 2 % 2 * 8 + lane / 4] = totals[j][i / 4][i % 4];
    }
  }
  __syncthreads();
  for (int i = threadIdx.x; i < min(B::kTokens, m - first_token) * B::kCols; i += blockDim.x) {
    float sum = 0.0f;
#pragma unroll
    for (int other = 0; other < B::kWarps; ++other) sum += partials[other][i / B::kCols][i % B::kCols];
    y[(first_token + i / B::kCols) * n + blockIdx.y * B::kCols + i % B::kCols] = __float2bfloat16(sum);
  }
}

Tile* repacked;

void prepare(const uint8_t* w, const uint16_t* scales, int m, int n, int k) {
  const dim3 grid(k / kGroup, n / kTileCols);
  cudaMalloc(&repacked, sizeof(Tile) * grid.x * grid.y);
  repack<<<grid, 64>>>(w, scales, repacked, k);
}

template <int kTokenTiles>
void launch(const __nv_bfloat16* x, __nv_bfloat16* y, int m, int n, int k) {
  using B = Block<kTokenTiles>;
  constexpr int kSharedBytes = B::kWarps * sizeof(typename B::Partial);
  cudaFuncSetAttribute(matmul<kTokenTiles>, cudaFuncAttributeMaxDynamicSharedMemorySize, kSharedBytes);
  const dim3 grid((m + B::kTokens - 1) / B::kTokens, n / B::kCols);
  matmul<kTokenTiles><<<grid, 32 * B::kWarps, kSharedBytes>>>(x, repacked, y, m, n, k);
}

void solution(const __nv_bfloat16* x, const uint8_t* w, const uint16_t* scales, __nv_bfloat16* y, int m, int n, int k) {
  (m <= kTileTokens ? launch<1> : launch<2>)(x, y, m, n, k);
}
