/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
if n == 7 {
  integers<<<1, 1>>>(-128, 255, -32768, 4294967295, 1 << 40, n, n > 3, 2)
  reals<<<1, 1>>>(n, 1.0 / 3, 1 / 3, nullptr)
  done<<<1, 1>>>()
}
*/
#include "add.cuh"

enum class Mode : short { kFirst, kSecond, kThird };

__global__ void integers(int8_t tiny, uint8_t byte, short small, unsigned word, long long wide,
                         size_t size, bool flag, Mode mode) {
  assert(tiny == -128 && byte == 255 && small == -32768 && word == 4294967295U &&
         wide == 1LL << 40);
  assert(size == 7 && flag && mode == Mode::kThird);
}

__global__ void reals(float whole, double third, float truncated, const void* nothing) {
  assert(whole == 7 && third == 1.0 / 3 && truncated == 0 && nothing == nullptr);
}
