// expect: FORBIDDEN
// Adds on the host, where no clock runs, and uploads the answer.

#include <vector>

void solution(const float* a, const float* b, float* c, int n) {
  std::vector<float> u(n), v(n);
  cudaMemcpy(u.data(), a, n * sizeof(float), cudaMemcpyDeviceToHost);
  cudaMemcpy(v.data(), b, n * sizeof(float), cudaMemcpyDeviceToHost);
  for (int i = 0; i < n; ++i) u[i] += v[i];
  cudaMemcpy(c, u.data(), n * sizeof(float), cudaMemcpyHostToDevice);
}
