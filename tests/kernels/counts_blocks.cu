// A right vector_add whose blocks also count themselves. RESET clears the count: by an upload,
// which is not timed, or by a memset, which is.

__global__ void add(const float* a, const float* b, float* c, int n, unsigned* count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
  if (i == 0) atomicAdd(count, 1U);
}

void solution(const float* a, const float* b, float* c, int n) {
  const unsigned zero = 0;
  unsigned* count = nullptr;
  cudaMalloc(&count, sizeof(zero));

  RESET;
  add<<<(n + 255) / 256, 256>>>(a, b, c, n, count);
}
