#include <cooperative_groups.h>

#include <cub/block/block_reduce.cuh>

// A right reduce_sum on CUB and cooperative groups.
/* kernseal
let blocks = min(cdiv(n, 256), 8 * sm_count)
scratch partial: f32[blocks]
sum<<<blocks, 256>>>(x, partial, n)
sum<<<1, 256>>>(partial, out, blocks)
*/
__global__ void sum(const float* x, float* out, size_t n) {
  using Reduce = cub::BlockReduce<float, 256>;
  __shared__ Reduce::TempStorage storage;
  const auto grid = cooperative_groups::this_grid();
  float total = 0;
  for (size_t i = grid.thread_rank(); i < n; i += grid.size()) total += x[i];
  total = Reduce(storage).Sum(total);
  if (threadIdx.x == 0) out[blockIdx.x] = total;
}
