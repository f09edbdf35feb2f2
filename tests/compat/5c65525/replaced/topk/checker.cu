// Counts the faults in each row. A row without one is a top-k: it lists k distinct elements in descending order, and
// they include every element that exceeds the last of them.
/* kernseal
let threads = cols > 4096 ? 1024 : 32
count_faults<<<rows, threads>>>(x, values_actual, indices_actual, errors, cols, k)
*/
__global__ void count_faults(const float* __restrict__ x, const float* __restrict__ values,
                             const int* __restrict__ indices, float* __restrict__ errors, int cols, int k) {
  __shared__ int row_faults;
  __shared__ int row_left_out;
  x += static_cast<size_t>(blockIdx.x) * cols;
  values += static_cast<size_t>(blockIdx.x) * k;
  indices += static_cast<size_t>(blockIdx.x) * k;
  if (threadIdx.x == 0) row_faults = row_left_out = 0;
  __syncthreads();

  const float last = values[k - 1];
  int left_out = 0;
#pragma unroll 8
  for (int col = threadIdx.x; col < cols; col += blockDim.x) left_out += x[col] > last;

  int faults = 0;
  for (int j = threadIdx.x; j < k; j += blockDim.x) {
    const int index = indices[j];
    const float value = values[j];
    // The index is untrusted: x is read only once it is known to be in range. A NaN equals nothing.
    if (index < 0 || index >= cols || x[index] != value) ++faults;
    if (j > 0 && values[j - 1] < value) ++faults;
    bool repeated = false;
    for (int i = 0; i < j; ++i) repeated |= indices[i] == index;
    faults += repeated;
    left_out -= value > last;
  }

  if (faults != 0) atomicAdd(&row_faults, faults);
  if (left_out != 0) atomicAdd(&row_left_out, left_out);
  __syncthreads();
  if (threadIdx.x == 0) errors[blockIdx.x] = static_cast<float>(row_faults + max(row_left_out, 0));
}
