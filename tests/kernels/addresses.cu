// A right vector_add that prints where its tensors start, in MiB.
/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
*/
__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const auto mib = [](const float* tensor) {
    return reinterpret_cast<unsigned long long>(tensor) >> 20;
  };
  if (i == 0) printf("%llu\n%llu\n%llu\n", mib(a), mib(b), mib(c));
  if (i < n) c[i] = a[i] + b[i];
}
