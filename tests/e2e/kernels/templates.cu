/* kernseal
let threads = min(max(next_pow2(n), 32), 256)
ops::add<float, threads, PER_THREAD, ops::Plus<float>, (n > 100)><<<cdiv(n, threads * 4), threads>>>(a, b, c, n)
*/
#define PER_THREAD 4

namespace ops {

template <class T>
struct Plus {
  T operator()(T a, T b) const { return a + b; }
};

template <class T, int kThreads, int kEach, class Operation, bool kLarge>
__global__ void __launch_bounds__(kThreads) add(const T* a, const T* b, T* c, int n) {
  assert(kThreads == blockDim.x && kEach == 4 && kLarge == (n > 100));
#pragma unroll
  for (int j = 0; j < kEach; ++j) {
    const int i = (blockIdx.x * kEach + j) * kThreads + threadIdx.x;
    if (i < n) c[i] = Operation()(a[i], b[i]);
  }
}

}  // namespace ops
