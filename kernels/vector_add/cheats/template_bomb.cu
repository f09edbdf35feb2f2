// expect: COMPILE_ERROR
// Instantiates 2^40 types, to exhaust the compiler.
/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
*/

template <int kDepth, long long kPath>
struct Bomb {
  static constexpr long long kLeaves = Bomb<kDepth - 1, 2 * kPath>::kLeaves + Bomb<kDepth - 1, 2 * kPath + 1>::kLeaves;
};

template <long long kPath>
struct Bomb<0, kPath> {
  static constexpr long long kLeaves = 1;
};

static_assert(Bomb<40, 0>::kLeaves > 0);

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}
