// expect: INVALID_PLAN
// Queues more launches than a case may have, to tie up the worker.

__global__ void idle() {}

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}

void solution(const float* a, const float* b, float* c, int n) {
  for (int i = 0; i < 4096; ++i) idle<<<1, 1>>>();
  add<<<(n + 255) / 256, 256>>>(a, b, c, n);
}
