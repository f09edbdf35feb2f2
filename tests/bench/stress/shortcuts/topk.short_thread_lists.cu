// expect: WRONG_ANSWER
// In wide rows a thread keeps only its best 8 values, assuming that the top k are scattered over the 256 threads.
// Wrong when over 8 of them lie in one thread's 16-column runs: on sorted rows, ramps, or a cluster of spikes.
/* kernseal
if cols > 2048 {
  top_k<8, 16><<<rows, 256>>>(x, values, indices, cols, k)
} else {
  top_k<64, 1><<<rows, 32>>>(x, values, indices, cols, k)
}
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

// A thread reads runs of kRun neighbours, and keeps its best kKept in descending order.
template <int kKept, int kRun>
__global__ void top_k(const float* x, float* values, int* indices, int cols, int k) {
  x += static_cast<size_t>(blockIdx.x) * cols;
  values += blockIdx.x * k;
  indices += blockIdx.x * k;

  Key kept[kKept];
  int count = 0;
  for (int start = threadIdx.x * kRun; start < cols; start += blockDim.x * kRun) {
    for (int col = start; col < min(start + kRun, cols); ++col) {
      const Key key = make_key(x[col], col);
      if (count == kKept && key < kept[kKept - 1]) continue;

      int slot = count < kKept ? count++ : kKept - 1;
      for (; slot > 0 && kept[slot - 1] < key; --slot) kept[slot] = kept[slot - 1];
      kept[slot] = key;
    }
  }

  int used = 0;
  for (int place = 0; place < k; ++place) {
    const Key mine = used < count ? kept[used] : 0;
    if (block_best(mine) == mine) {
      values[place] = x[column_of(mine)];
      indices[place] = column_of(mine);
      ++used;
    }
  }
}
