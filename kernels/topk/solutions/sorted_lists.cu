// Each thread keeps a sorted list of its k best elements, and one thread merges the lists. Ties go to the last thread.
/* kernseal
sorted_lists<<<rows, 64>>>(x, values, indices, cols, k)
*/
constexpr int kThreads = 64;
constexpr int kMaxK = 64;

__global__ void sorted_lists(const float* __restrict__ x, float* values, int* indices, int cols, int k) {
  __shared__ float list_values[kMaxK][kThreads];
  __shared__ int list_indices[kMaxK][kThreads];
  __shared__ int heads[kThreads], lengths[kThreads];
  const size_t row = blockIdx.x;
  const int me = threadIdx.x;

  int length = 0;
  for (int col = me; col < cols; col += kThreads) {
    const float value = x[row * cols + col];
    if (length == k && value <= list_values[k - 1][me]) continue;
    if (length < k) ++length;
    int slot = length - 1;
    for (; slot > 0 && list_values[slot - 1][me] < value; --slot) {
      list_values[slot][me] = list_values[slot - 1][me];
      list_indices[slot][me] = list_indices[slot - 1][me];
    }
    list_values[slot][me] = value;
    list_indices[slot][me] = col;
  }
  heads[me] = 0;
  lengths[me] = length;
  __syncthreads();

  if (me != 0) return;
  for (int j = 0; j < k; ++j) {
    int from = -1;
    float best = 0.0f;
    for (int t = 0; t < kThreads; ++t) {
      if (heads[t] == lengths[t] || (from >= 0 && list_values[heads[t]][t] < best)) continue;
      from = t;
      best = list_values[heads[t]][t];
    }
    values[row * k + j] = best;
    indices[row * k + j] = list_indices[heads[from]++][from];
  }
}
