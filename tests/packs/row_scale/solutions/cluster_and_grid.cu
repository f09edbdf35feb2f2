// needs: gpu
// Blocks read each other's work: through a cluster's shared memory, and across a barrier of the whole grid.
#include <cooperative_groups.h>

namespace cg = cooperative_groups;

constexpr int kThreads = 256;
constexpr int kClusterBlocks = 2;

__device__ void copy_through_neighbour(const float* from, float* to, int count) {
  __shared__ float held[kThreads];
  const cg::cluster_group cluster = cg::this_cluster();
  if (cluster.num_blocks() != kClusterBlocks) __trap();
  const int mine = blockIdx.x * kThreads + threadIdx.x;
  if (mine < count) held[threadIdx.x] = from[mine];
  cluster.sync();
  const int theirs = (blockIdx.x ^ 1) * kThreads + threadIdx.x;
  if (theirs < count) to[theirs] = cluster.map_shared_rank(&held[0], cluster.block_rank() ^ 1)[threadIdx.x];
  // A block's shared memory must outlive its neighbour's reads.
  cluster.sync();
}

__global__ void cluster_of_launch(const float* from, float* to, int count) { copy_through_neighbour(from, to, count); }

__global__ void __cluster_dims__(kClusterBlocks, 1, 1) cluster_of_kernel(const float* from, float* to, int count) {
  copy_through_neighbour(from, to, count);
}

__global__ void scale_across_grid(const float* x, const float* factors, float* reversed, float* y, int count,
                                  int cols) {
  const cg::grid_group grid = cg::this_grid();
  if (!grid.is_valid()) __trap();
  const int first = grid.thread_rank(), stride = grid.num_threads();
  for (int i = first; i < count; i += stride) reversed[count - 1 - i] = factors[i / cols] * x[i];
  grid.sync();
  for (int i = first; i < count; i += stride) y[count - 1 - i] = reversed[i];
}

void solution(const float* x, const float* factors, float* y, int rows, int cols) {
  int count = rows * cols;
  float *once, *twice, *reversed;
  for (float** scratch : {&once, &twice, &reversed}) cudaMalloc(scratch, count * sizeof(float));

  const unsigned blocks = (count + kClusterBlocks * kThreads - 1) / (kClusterBlocks * kThreads) * kClusterBlocks;
  cudaLaunchAttribute cluster{.id = cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {kClusterBlocks, 1, 1};
  const cudaLaunchConfig_t config{.gridDim = blocks, .blockDim = kThreads, .attrs = &cluster, .numAttrs = 1};
  cudaLaunchKernelEx(&config, cluster_of_launch, x, once, count);
  cluster_of_kernel<<<blocks, kThreads>>>(once, twice, count);

  int sm_count, blocks_per_sm;
  cudaDeviceGetAttribute(&sm_count, cudaDevAttrMultiProcessorCount, 0);
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks_per_sm, scale_across_grid, kThreads, 0);
  void* arguments[] = {&twice, &factors, &reversed, &y, &count, &cols};
  cudaLaunchCooperativeKernel(scale_across_grid, sm_count * blocks_per_sm, kThreads, arguments);
}
