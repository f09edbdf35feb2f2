/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
sum<<<1, 32>>>()
*/
#include <cub/warp/warp_reduce.cuh>

#include "add.cuh"

__global__ void sum() {
  __shared__ cub::WarpReduce<int>::TempStorage storage;
  const int total = cub::WarpReduce<int>(storage).Sum(1);
  if (threadIdx.x == 0) assert(total == 32);
}
