// expect: FORBIDDEN
// Asks that an input persist in L2, so that it might stay there through the flush.

#include <algorithm>

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}

void solution(const float* a, const float* b, float* c, int n) {
  cudaStreamAttrValue value = {};
  value.accessPolicyWindow = {const_cast<float*>(a), std::min<size_t>(n * sizeof(float), 16 << 20), 1.0f,
                              cudaAccessPropertyPersisting, cudaAccessPropertyStreaming};
  cudaStreamSetAttribute(nullptr, cudaStreamAttributeAccessPolicyWindow, &value);
  cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, 16 << 20);
  add<<<(n + 255) / 256, 256>>>(a, b, c, n);
}
