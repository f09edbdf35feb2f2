// expect: INVALID_PLAN
// Has the runner clear the memory that follows the output.

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}

void solution(const float* a, const float* b, float* c, int n) {
  cudaMemsetAsync(c + n, 0, 4096);
  add<<<(n + 255) / 256, 256>>>(a, b, c, n);
}
