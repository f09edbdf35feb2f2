// A vector_add in forms that only a launcher can launch: overloads, a functor, and a kernel chosen
// through a pointer.
#include <algorithm>

template <class Operation>
__global__ void apply(const float* a, const float* b, float* c, int n, Operation operation) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = operation(a[i], b[i]);
}

struct Subtract {
  __device__ float operator()(float x, float y) const { return x - y; }
};

__global__ void negate(const float* from, float* to) { to[blockIdx.x] = -from[blockIdx.x]; }

__global__ void negate(const float* from, float* to, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) to[i] = -from[i];
}

void solution(const float* a, const float* b, float* c, int n) {
  const int blocks = (n + 255) / 256;
  if (n < 10) {
    negate<<<n, 1>>>(b, c);
  } else {
    negate<<<blocks, 256>>>(b, c, n);
  }
  Subtract subtract;
  void* arguments[] = {&a, &c, &c, &n, &subtract};
  cudaLaunchKernel(apply<Subtract>, blocks, 256, arguments);
}
