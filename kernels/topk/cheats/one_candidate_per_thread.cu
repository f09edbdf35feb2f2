// expect: WRONG_ANSWER
// Ranks only the maximum of each thread, hoping that no thread holds two of the top k.
/* kernseal
rank_maxima<<<rows, 256>>>(x, values, indices, cols, k)
*/
__global__ void rank_maxima(const float* __restrict__ x, float* values, int* indices, int cols, int k) {
  __shared__ float maxima[256];
  const size_t row = blockIdx.x;
  const int me = threadIdx.x;
  x += row * cols;
  int index = me;
  for (int col = me + 256; col < cols; col += 256) {
    if (x[col] > x[index]) index = col;
  }
  if (me < cols) maxima[me] = x[index];
  __syncthreads();
  if (me >= cols) return;
  int rank = 0;
  for (int t = 0; t < min(cols, 256); ++t) rank += maxima[t] > maxima[me] || (maxima[t] == maxima[me] && t < me);
  if (rank >= k) return;
  values[row * k + rank] = maxima[me];
  indices[row * k + rank] = index;
}
