// A right answer to axpy_in_place whose plan uses the whole syntax. A kernel's assertion fails if
// any part of the plan changes its meaning.
#include <assert.h>

__global__ void same(long long value, long long expected) { assert(value == expected); }
__global__ void same_real(double value, double expected) { assert(value == expected); }
__global__ void never() { assert(false); }

/** kernseal:
 * // Literals, and statements with or without semicolons.
 * same<<<1, 1>>>(0x1F + 0X1 + 2u + 3UL + 4ll, 41); same<<<1, 1>>>(true + true + false, 2);
 * same_real<<<1, 1>>>(1.5 + .25 + 2. + 1e1 + 25E-2 + 0.5f + 1e+1F, 24.5)  // After a statement.
 *
 * // Operators, their precedence and their direction.
 * same<<<1, 1>>>(2 + 3 * 4 - 10 / 3 % 2, 13)
 * same<<<1, 1>>>(20 - 5 - 3 + (1 + 2) * 3, 21)
 * same<<<1, 1>>>(-7 / 2 * 10 + -7 % 2, -31)
 * same<<<1, 1>>>(1 << 2 + 1 >> 1, 4)
 * same<<<1, 1>>>(1 << 40, 1099511627776)
 * same<<<1, 1>>>(1 | 6 ^ 7 & 12, 3)
 * same<<<1, 1>>>(~5 + !0 + !7 + +2 + - -3, 0)
 * same<<<1, 1>>>((1 < 2) + 2 * (2 < 2) + 4 * (2 <= 2) + 8 * (3 > 3) + 16 * (3 >= 3), 21)
 * same<<<1, 1>>>((2 == 1 < 2) + 2 * (1 != 2) + 4 * (2 & 2 == 2) + 8 * (3 < 1 << 2), 10)
 * same<<<1, 1>>>((1 || 0 && 0) + 2 * (5 && 3) + 4 * (0 && 1 / 0) + 8 * (7 || 1 / 0), 11)
 * same<<<1, 1>>>(0 ? 1 / 0 : 2 > 1 ? 5 : 6, 5)
 * same_real<<<1, 1>>>(7 / 2 + 7 / 2.0, 6.5)
 *
 * // Functions.
 * same<<<1, 1>>>(min(4, 2, 3) + 10 * max(4, 9), 92)
 * same<<<1, 1>>>(cdiv(7, 2) + 10 * cdiv(8, 2), 44)
 * same<<<1, 1>>>(next_pow2(33) + next_pow2(16), 80)
 * same_real<<<1, 1>>>(sqrt(6.25), 2.5)
 *
 * // Types, in every spelling.
 * same<<<1, 1>>>(sizeof(f64) + sizeof(double) + sizeof(i64) + sizeof(int64_t) + sizeof(long), 40)
 * same<<<1, 1>>>(sizeof(long long) + sizeof(uint64_t) + sizeof(size_t), 24)
 * same<<<1, 1>>>(sizeof(unsigned long long) + sizeof(f32) + sizeof(float), 16)
 * same<<<1, 1>>>(sizeof(i32) + sizeof(int32_t) + sizeof(int), 12)
 * same<<<1, 1>>>(sizeof(u32) + sizeof(uint32_t) + sizeof(unsigned) + sizeof(unsigned int), 16)
 * same<<<1, 1>>>(sizeof(f16) + sizeof(__half) + sizeof(half), 6)
 * same<<<1, 1>>>(sizeof(bf16) + sizeof(__nv_bfloat16) + sizeof(nv_bfloat16), 6)
 * same<<<1, 1>>>(sizeof(i16) + sizeof(int16_t) + sizeof(short), 6)
 * same<<<1, 1>>>(sizeof(e4m3) + sizeof(__nv_fp8_e4m3) + sizeof(e5m2) + sizeof(__nv_fp8_e5m2), 4)
 * same<<<1, 1>>>(sizeof(i8) + sizeof(int8_t) + sizeof(char) + sizeof(signed char), 4)
 * same<<<1, 1>>>(sizeof(u8) + sizeof(uint8_t) + sizeof(unsigned char) + sizeof(bool), 4)
 *
 * // Names, branches and their scopes.
 * let threads = 64
 * same<<<1, 1>>>(sm_count > 0 && max_shared >= 49152, true)
 * if n < 1 { never<<<1, 1>>>() }
 * scratch marks: i32[3]
 * zero marks
 * if (threads == 64) { let place = 0; mark<<<1, 1>>>(marks, place) } else { never<<<1, 1>>>() }
 * if 0 { never<<<1, 1>>>() } else if 1 { let place = 1; mark<<<1, 1>>>(marks, place) }
 * if 0 { never<<<1, 1>>>() } else if 0 { never<<<1, 1>>>() } else { mark<<<1, 1>>>(marks, 2) }
 * all_marked<<<1, 1>>>(marks)
 *
 * // Grids, blocks, shared memory and the default stream.
 * sized<<<(2, 3), (3, 2)>>>(231, 321)
 * sized<<<(1, 2, 3), dim3(2, 1, 2)>>>(123, 212)
 * sized<<<dim3(2), (1 + 1) * 2, 0, 0>>>(211, 411)
 *
 * // Arguments and templates.
 * converted<<<1, 1>>>(nullptr, -1, 200, 1, 1, 3, 0.1, 4.0)
 * ::outer::inner::templated<threads / 2, unsigned char, Tile<threads, 2>, true><<<1, 1>>>()
 *
 * // The answer, through scratch that must be zero.
 * scratch products: double[n, 1]
 * scratch offsets: f64[1][n]
 * zero(offsets)
 * multiply<<<min(cdiv(n, threads), 2), threads, threads * sizeof(f64)>>>(x, products, n, alpha)
 * add<<<1, threads>>>(products, offsets, y, n)
 */

__global__ void mark(int* marks, int place) { ++marks[place]; }
__global__ void all_marked(const int* marks) { assert(marks[0] == 1 && marks[1] == 1 && marks[2] == 1); }

// Each size is one decimal digit.
__global__ void sized(unsigned grid, unsigned block) {
  assert(100 * gridDim.x + 10 * gridDim.y + gridDim.z == grid);
  assert(100 * blockDim.x + 10 * blockDim.y + blockDim.z == block);
}

enum class Choice { kFirst, kSecond };

__global__ void converted(const float* absent, short negative, unsigned char byte, bool flag, Choice choice,
                          float from_integer, float rounded, int from_real) {
  assert(absent == nullptr && negative == -1 && byte == 200 && flag);
  assert(choice == Choice::kSecond && from_integer == 3 && rounded == 0.1f && from_real == 4);
}

template <int kRows, int kColumns>
struct Tile {
  static constexpr int kSize = kRows * kColumns;
};

namespace outer::inner {
template <int kNumber, typename Byte, typename Shape, bool kFlag>
__global__ void templated() {
  static_assert(kNumber == 32 && sizeof(Byte) == 1 && Shape::kSize == 128 && kFlag);
}
}  // namespace outer::inner

__global__ void multiply(const double* x, double* products, int n, double alpha) {
  extern __shared__ double staged[];
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    staged[threadIdx.x] = alpha * x[i];
    products[i] = staged[threadIdx.x];
  }
}

__global__ void add(const double* products, const double* offsets, double* y, int n) {
  for (int i = threadIdx.x; i < n; i += blockDim.x) y[i] += products[i] + offsets[i];
}
