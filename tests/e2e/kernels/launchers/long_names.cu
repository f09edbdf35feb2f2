// A small vector_add for which nvcc writes some 100 MB of intermediate C, as it does for a CUTLASS
// product.
#define PASTE_TWICE(x) x##x
#define TWICE(x) PASTE_TWICE(x)
#define TIMES_16(x) TWICE(TWICE(TWICE(TWICE(x))))
#define LONG_NAME TIMES_16(TIMES_16(abcdefghijk))

struct LONG_NAME {};

template <class Tag, int kFirst, int kCount>
__device__ __forceinline__ float count_zeros() {
  if constexpr (kCount == 1) {
    return kFirst == 0;
  } else {
    return count_zeros<Tag, kFirst, kCount / 2>() +
           count_zeros<Tag, kFirst + kCount / 2, kCount / 2>();
  }
}

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}

// Only nvcc need suffer this.
#ifdef __CUDA_ARCH__
__device__ float unused() { return count_zeros<LONG_NAME, 0, 8192>(); }
#endif

void solution(const float* a, const float* b, float* c, int n) {
  add<<<(n + 255) / 256, 256>>>(a, b, c, n);
}
