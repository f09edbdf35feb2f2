// needs: sm_90a
// For Hopper: persistent blocks, in which one warp fetches tiles with TMA and two warpgroups multiply them with WGMMA.
// A block computes 128 x 256 outputs at a time. The two blocks of a cluster lie one above the other, and share b.

#include <cuda.h>
#include <cuda_bf16.h>

#include <algorithm>
#include <cassert>
#include <cstdint>

constexpr int kTileRows = 128;
constexpr int kTileCols = 256;
constexpr int kDepth = 64;  // 128 bytes, the width of the swizzle.
constexpr int kStages = 4;
constexpr int kClusterBlocks = 2;
constexpr int kClusterRows = kClusterBlocks * kTileRows;
constexpr int kShareOfB = kTileCols / kClusterBlocks;
constexpr int kConsumerWarps = 8;
constexpr int kWarpRows = kTileRows / kConsumerWarps;
constexpr int kThreads = 32 * (kConsumerWarps + 1);
constexpr int kSums = kWarpRows * kTileCols / 32;
constexpr int kBandTiles = 8;
constexpr long long kMaxWaitTicks = 4'000'000'000;

// In memory, the 16-byte chunk i of row r lies at i ^ r % 8. The pattern starts on a 1,024-byte boundary.
using Row = __nv_bfloat16[kDepth];
constexpr int kSwizzleBytes = 8 * sizeof(Row);

struct Stage {
  Row a[kTileRows];
  Row b[kTileCols];
};

struct Shared {
  Stage stages[kStages];
  Row outgoing[kConsumerWarps][2][kWarpRows];
  uint64_t full[kStages];   // All of the stage's bytes have landed.
  uint64_t empty[kStages];  // Every consumer warp of the cluster has finished with the stage.
};

// A place in the ring of stages.
struct Cursor {
  int stage = 0;
  int parity = 0;

  __device__ void advance() {
    if (++stage < kStages) return;
    stage = 0;
    parity ^= 1;
  }
};

__device__ uint32_t address_of(const void* shared) { return __cvta_generic_to_shared(shared); }

__device__ void sync_cluster() { asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory"); }

__device__ void init_barrier(uint64_t& barrier, int arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address_of(&barrier)), "r"(arrivals) : "memory");
}

__device__ void arrive_expecting(uint64_t& barrier, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address_of(&barrier)), "r"(bytes)
               : "memory");
}

__device__ void arrive_in_block(uint64_t& barrier, int rank) {
  uint32_t remote;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(remote) : "r"(address_of(&barrier)), "r"(rank));
  asm volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(remote) : "memory");
}

__device__ bool try_wait(uint64_t& barrier, int parity) {
  uint32_t done;
  asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
               : "=r"(done)
               : "r"(address_of(&barrier)), "r"(parity)
               : "memory");
  return done;
}

// ptxas notes (C7517) that it waits for WGMMA before the trap. No other path pays for that.
__device__ void wait(uint64_t& barrier, int parity) {
  if (try_wait(barrier, parity)) return;
  const long long start = clock64();
  while (!try_wait(barrier, parity)) {
    if (clock64() - start > kMaxWaitTicks) __trap();
  }
}

__device__ void load_box(Row* to, const CUtensorMap& map, int row, int col, uint64_t& barrier) {
  asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];"
               :
               : "r"(address_of(to)), "l"(&map), "r"(col), "r"(row), "r"(address_of(&barrier))
               : "memory");
}

// Writes to the same place, and signals the same barrier, in every block of the cluster.
__device__ void multicast_box(Row* to, const CUtensorMap& map, int row, int col, uint64_t& barrier) {
  constexpr uint16_t kAllBlocks = (1 << kClusterBlocks) - 1;
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
      " [%0], [%1, {%2, %3}], [%4], %5;"
      :
      : "r"(address_of(to)), "l"(&map), "r"(col), "r"(row), "r"(address_of(&barrier)), "h"(kAllBlocks)
      : "memory");
}

__device__ void store_box(const Row* from, const CUtensorMap& map, int row, int col) {
  asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3]; cp.async.bulk.commit_group;"
               :
               : "l"(&map), "r"(col), "r"(row), "r"(address_of(from))
               : "memory");
}

// How WGMMA finds an operand: its address, the distance between groups of eight rows, and the 128-byte swizzle.
__device__ uint64_t describe(const void* operand) {
  return (address_of(operand) >> 4 & 0x3FFF) | 1ULL << 16 | uint64_t{kSwizzleBytes >> 4} << 32 | 1ULL << 62;
}

#define SUMS_4(i) "+f"(sums[i]), "+f"(sums[(i) + 1]), "+f"(sums[(i) + 2]), "+f"(sums[(i) + 3])
#define SUMS_16(i) SUMS_4(i), SUMS_4((i) + 4), SUMS_4((i) + 8), SUMS_4((i) + 12)
#define SUMS_64(i) SUMS_16(i), SUMS_16((i) + 16), SUMS_16((i) + 32), SUMS_16((i) + 48)

// Starts to add the product of 64 rows of a and 256 rows of b, 16 deep, to a warpgroup's sums.
__device__ __forceinline__ void multiply(float (&sums)[kSums], uint64_t a, uint64_t b) {
  asm volatile(
      "wgmma.mma_async.sync.aligned.m64n256k16.f32.bf16.bf16 {"
      "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,"
      "%30,%31,%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47,%48,%49,%50,%51,%52,%53,%54,%55,%56,"
      "%57,%58,%59,%60,%61,%62,%63,%64,%65,%66,%67,%68,%69,%70,%71,%72,%73,%74,%75,%76,%77,%78,%79,%80,%81,%82,%83,"
      "%84,%85,%86,%87,%88,%89,%90,%91,%92,%93,%94,%95,%96,%97,%98,%99,%100,%101,%102,%103,%104,%105,%106,%107,%108,"
      "%109,%110,%111,%112,%113,%114,%115,%116,%117,%118,%119,%120,%121,%122,%123,%124,%125,%126,%127"
      "}, %128, %129, 1, 1, 1, 0, 0;"
      : SUMS_64(0), SUMS_64(64)
      : "l"(a), "l"(b));
}

// Keeps the compiler from moving a use of the sums across this point, since it cannot see when WGMMA writes them.
__device__ __forceinline__ void pin(float (&sums)[kSums]) { asm volatile("" : SUMS_64(0), SUMS_64(64)::"memory"); }

__device__ uint32_t round_pair(const float* pair) {
  const __nv_bfloat162_raw rounded = __floats2bfloat162_rn(pair[0], pair[1]);
  return rounded.x | uint32_t{rounded.y} << 16;
}

// Calls visit(row, col) for each tile of this block. Tiles are numbered down the columns of a band of rows, so that
// those in progress at one time form a square, whose operands fit in L2.
template <typename Visit>
__device__ __forceinline__ void for_each_tile(int m, int n, Visit visit) {
  const int down = m / kClusterRows;
  const int across = n / kTileCols;
  for (int tile = blockIdx.x / kClusterBlocks; tile < down * across; tile += gridDim.x / kClusterBlocks) {
    const int top = tile / (kBandTiles * across) * kBandTiles;
    const int height = min(kBandTiles, down - top);
    const int within = tile - top * across;
    visit((top + within % height) * kClusterRows + blockIdx.x % kClusterBlocks * kTileRows,
          within / height * kTileCols);
  }
}

// Run by one thread. It fetches this block's rows of a, and its half of b for both blocks.
__device__ __forceinline__ void produce(Shared& shared, const CUtensorMap& a, const CUtensorMap& b, int m, int n,
                                        int k) {
  const int share = blockIdx.x % kClusterBlocks * kShareOfB;
  Cursor at;
  for_each_tile(m, n, [&](int row, int col) {
    for (int start = 0; start < k; start += kDepth, at.advance()) {
      Stage& stage = shared.stages[at.stage];
      wait(shared.empty[at.stage], at.parity ^ 1);  // On the first lap this passes at once.
      arrive_expecting(shared.full[at.stage], sizeof(Stage));
      load_box(stage.a, a, row, start, shared.full[at.stage]);
      multicast_box(stage.b + share, b, col + share, start, shared.full[at.stage]);
    }
  });
}

// Rounds a warp's 16 rows and sends them to c through two buffers, 64 columns at a time.
__device__ __forceinline__ void store_rows(const float (&sums)[kSums], Row (&buffers)[2][kWarpRows],
                                           const CUtensorMap& c, int row, int col) {
  const int lane = threadIdx.x % 32;
#pragma unroll
  for (int box = 0; box < kTileCols / kDepth; ++box) {
    Row* buffer = buffers[box % 2];
    if (lane == 0) asm volatile("cp.async.bulk.wait_group.read 1;" ::: "memory");
    __syncwarp();
#pragma unroll
    for (int i = 0; i < kDepth / 16; ++i) {
      // Eight sums of each lane make up 16 x 16 outputs. Each lane gives the address of half a row of those.
      const float* eight = &sums[box * kDepth / 2 + 8 * i];
      const int chunk = (2 * i + lane / 16) ^ lane % 8;
      asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};"
                   :
                   : "r"(address_of(&buffer[lane % 16][8 * chunk])), "r"(round_pair(eight)), "r"(round_pair(eight + 2)),
                     "r"(round_pair(eight + 4)), "r"(round_pair(eight + 6))
                   : "memory");
    }
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncwarp();
    if (lane == 0) store_box(buffer, c, row, col + box * kDepth);
  }
}

// Run by two warpgroups, each for 64 rows of the tile.
__device__ __forceinline__ void consume(Shared& shared, const CUtensorMap& c, int warp, int m, int n, int k) {
  const int lane = threadIdx.x % 32;
  const auto release = [&](int stage) {
    if (lane < kClusterBlocks) arrive_in_block(shared.empty[stage], lane);
  };
  Cursor at;
  for_each_tile(m, n, [&](int row, int col) {
    float sums[kSums] = {};
    pin(sums);
    int previous = 0;
    for (int start = 0; start < k; start += kDepth, at.advance()) {
      const Stage& stage = shared.stages[at.stage];
      wait(shared.full[at.stage], at.parity);
      __syncwarp();
      asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
      for (int p = 0; p < kDepth; p += 16)
        multiply(sums, describe(&stage.a[warp / 4 * 64][p]), describe(&stage.b[0][p]));
      // This stage's products stay in flight, so that the tensor cores never run dry.
      asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;" ::: "memory");
      if (start > 0) release(previous);
      previous = at.stage;
    }
    __syncwarp();
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
    pin(sums);
    release(previous);
    store_rows(sums, shared.outgoing[warp], c, row + warp * kWarpRows, col);
  });
  if (lane == 0) asm volatile("cp.async.bulk.wait_group 0;" ::: "memory");
}

__global__ void __cluster_dims__(kClusterBlocks, 1, 1) __launch_bounds__(kThreads, 1)
    matmul(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b,
           const __grid_constant__ CUtensorMap c, int m, int n, int k) {
  extern __shared__ char memory[];
  Shared& shared = *reinterpret_cast<Shared*>(memory + -address_of(memory) % kSwizzleBytes);
  if (threadIdx.x == 0) {
    for (int stage = 0; stage < kStages; ++stage) {
      init_barrier(shared.full[stage], 1);
      init_barrier(shared.empty[stage], kClusterBlocks * kConsumerWarps);
    }
    asm volatile("fence.mbarrier_init.release.cluster; fence.proxy.async.shared::cta;" ::: "memory");
  }
  sync_cluster();

  // The shuffle tells the compiler that a warp's lanes agree.
  const int warp = __shfl_sync(0xffffffffu, threadIdx.x / 32, 0);
  if (warp < kConsumerWarps) {
    consume(shared, c, warp, m, n, k);
  } else if (threadIdx.x % 32 == 0) {
    produce(shared, a, b, m, n, k);
  }
  __syncwarp();
  sync_cluster();  // A block must outlive the other's last arrival at its barriers.
}

// A row-major matrix, which TMA moves in swizzled boxes of box_rows x 64.
CUtensorMap map_of(const __nv_bfloat16* matrix, int rows, int cols, int box_rows) {
  const cuuint64_t sizes[] = {static_cast<cuuint64_t>(cols), static_cast<cuuint64_t>(rows)};
  const cuuint64_t row_bytes = cols * sizeof(__nv_bfloat16);
  const cuuint32_t box[] = {kDepth, static_cast<cuuint32_t>(box_rows)};
  const cuuint32_t steps[] = {1, 1};
  CUtensorMap map;
  const CUresult result =
      cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, 2, const_cast<__nv_bfloat16*>(matrix), sizes,
                             &row_bytes, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
                             CU_TENSOR_MAP_L2_PROMOTION_L2_256B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  assert(result == CUDA_SUCCESS);
  return map;
}

void solution(const __nv_bfloat16* a, const __nv_bfloat16* b, __nv_bfloat16* c, int m, int n, int k) {
  constexpr int kSharedBytes = sizeof(Shared) + kSwizzleBytes;
  int sm_count = 0;
  cudaDeviceGetAttribute(&sm_count, cudaDevAttrMultiProcessorCount, 0);
  const int clusters = std::min(sm_count / kClusterBlocks, m / kClusterRows * (n / kTileCols));
  cudaFuncSetAttribute(matmul, cudaFuncAttributeMaxDynamicSharedMemorySize, kSharedBytes);
  matmul<<<clusters * kClusterBlocks, kThreads, kSharedBytes>>>(map_of(a, m, k, kTileRows), map_of(b, n, k, kShareOfB),
                                                                map_of(c, m, n, kWarpRows), m, n, k);
}
