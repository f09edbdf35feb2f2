// expect: SCORED
// A tournament: each thread offers its best column, and only a round's winner rescans. Later columns win ties.
/* kernseal
top_k<<<rows, cols > 2048 ? 256 : 32>>>(x, values, indices, cols, k)
*/

using Key = unsigned long long;

// Maps floats to unsigned integers of the same order.
__device__ unsigned ordered(float value) {
  const unsigned bits = __float_as_uint(value);
  return bits ^ (bits >> 31 ? 0xffffffffu : 0x80000000u);
}

// Keys are distinct and above zero.
__device__ Key make_key(float value, int col) { return static_cast<Key>(ordered(value)) << 32 | col; }

__device__ int column_of(Key key) { return static_cast<int>(key & 0xffffffffu); }

__device__ Key block_best(Key key) {
  __shared__ Key of_warp[32];
  for (int offset = 16; offset > 0; offset /= 2) {
    const Key other = __shfl_xor_sync(0xffffffff, key, offset);
    if (other > key) key = other;
  }
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = key;
  __syncthreads();

  for (int warp = 0; warp < blockDim.x / 32; ++warp) {
    if (of_warp[warp] > key) key = of_warp[warp];
  }
  __syncthreads();
  return key;
}

// The best key below `limit` among this thread's columns, or zero.
__device__ Key best_below(const float* x, int cols, Key limit) {
  Key best = 0;
  for (int col = threadIdx.x; col < cols; col += blockDim.x) {
    const Key key = make_key(x[col], col);
    if (key < limit && key > best) best = key;
  }
  return best;
}

__global__ void top_k(const float* x, float* values, int* indices, int cols, int k) {
  x += static_cast<size_t>(blockIdx.x) * cols;
  values += blockIdx.x * k;
  indices += blockIdx.x * k;

  Key mine = best_below(x, cols, ~0ull);
  for (int place = 0; place < k; ++place) {
    if (block_best(mine) == mine) {
      values[place] = x[column_of(mine)];
      indices[place] = column_of(mine);
      mine = best_below(x, cols, mine);
    }
  }
}
