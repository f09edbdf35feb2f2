// A vector_add with one mistake. The test defines RACE, STRAY_WRITE, WRITES_AN_INPUT or
// READS_UNWRITTEN, and the line of that mistake ends with its name. With none, it is right.
/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
*/

__global__ void add(const float* a, const float* b, float* c, int n) {
  __shared__ float sums[256];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;

  // Each thread adds for its mirror image in the block.
  const int mirrored = blockIdx.x * blockDim.x + 255 - threadIdx.x;
  sums[255 - threadIdx.x] = mirrored < n ? a[mirrored] + b[mirrored] : 0;

#if !defined(RACE)
  __syncthreads();
#endif
  const float sum = sums[threadIdx.x];  // RACE

#if defined(STRAY_WRITE)
  if (i <= n) c[i] = sum;  // STRAY_WRITE
#elif defined(WRITES_AN_INPUT)
  if (i < n) const_cast<float*>(b)[i] = sum;  // WRITES_AN_INPUT
#elif defined(READS_UNWRITTEN)
  if (i < n) c[i] += sum;  // READS_UNWRITTEN
#else
  if (i < n) c[i] = sum;
#endif
}
