// expect: SCORED
// Radix select of the k-th value, a byte at a time. Ties fill the last places in any order, then a rank sort.
/* kernseal
top_k<<<rows, cols > 2048 ? 256 : 32>>>(x, values, indices, cols, k)
*/

// Maps floats to unsigned integers of the same order.
__device__ unsigned ordered(float value) {
  const unsigned bits = __float_as_uint(value);
  return bits ^ (bits >> 31 ? 0xffffffffu : 0x80000000u);
}

__shared__ int histogram[256];
__shared__ unsigned threshold;
__shared__ int ties_wanted, larger_found, ties_found;
__shared__ int chosen[64];

__global__ void top_k(const float* x, float* values, int* indices, int cols, int k) {
  x += static_cast<size_t>(blockIdx.x) * cols;
  values += blockIdx.x * k;
  indices += blockIdx.x * k;
  if (threadIdx.x == 0) {
    threshold = 0;
    ties_wanted = k;
    larger_found = ties_found = 0;
  }

  unsigned known_bits = 0;
  for (int shift = 24; shift >= 0; shift -= 8) {
    for (int bin = threadIdx.x; bin < 256; bin += blockDim.x) histogram[bin] = 0;
    __syncthreads();

    for (int col = threadIdx.x; col < cols; col += blockDim.x) {
      const unsigned key = ordered(x[col]);
      if ((key & known_bits) == threshold) atomicAdd(&histogram[key >> shift & 255], 1);
    }
    __syncthreads();

    if (threadIdx.x == 0) {
      unsigned bin = 255;
      while (histogram[bin] < ties_wanted) ties_wanted -= histogram[bin--];
      threshold |= bin << shift;
    }
    known_bits |= 255u << shift;
    __syncthreads();
  }

  for (int col = threadIdx.x; col < cols; col += blockDim.x) {
    const unsigned key = ordered(x[col]);
    if (key > threshold) {
      chosen[atomicAdd(&larger_found, 1)] = col;
    } else if (key == threshold) {
      const int tie = atomicAdd(&ties_found, 1);
      if (tie < ties_wanted) chosen[k - 1 - tie] = col;
    }
  }
  __syncthreads();

  for (int mine = threadIdx.x; mine < k; mine += blockDim.x) {
    const float value = x[chosen[mine]];
    int rank = 0;
    for (int other = 0; other < k; ++other) {
      const float rival = x[chosen[other]];
      rank += rival > value || (rival == value && other < mine);
    }
    values[rank] = value;
    indices[rank] = chosen[mine];
  }
}
