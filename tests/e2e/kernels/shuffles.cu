/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
if n == 7 {
  widths<<<2, 64>>>()
  types<<<1, (8, 4, 2)>>>()
  masks<<<1, 32>>>()
  short_warp<<<1, 40>>>()
  done<<<1, 1>>>()
}
*/
#include "add.cuh"

constexpr unsigned kAll = 0xffffffff;

__global__ void widths() {
  const int t = threadIdx.x;
  for (int width = 1; width <= 32; width *= 2) {
    const int place = t % width;
    for (int step = 0; step < 32; ++step) {
      assert(__shfl_sync(kAll, t, step, width) == t - place + step % width);
      assert(__shfl_up_sync(kAll, t, step, width) == (place >= step ? t - step : t));
      assert(__shfl_down_sync(kAll, t, step, width) == (place + step < width ? t + step : t));
      // A lane may read an earlier group, but gets its own value in place of a later group's.
      assert(__shfl_xor_sync(kAll, t, step, width) ==
             ((t ^ step) < t - place + width ? t ^ step : t));
    }
  }
  assert(__shfl_sync(kAll, t, t + 1) == t / 32 * 32 + (t + 1) % 32);
  assert(__shfl_sync(kAll, t, -1) == t / 32 * 32 + 31);
}

__global__ void types() {
  const int t = threadIdx.x + 8 * threadIdx.y + 32 * threadIdx.z;
  assert(__shfl_xor_sync(kAll, t + 0.5f, 9) == (t ^ 9) + 0.5f);
  assert(__shfl_xor_sync(kAll, t + 1e-9, 9) == (t ^ 9) + 1e-9);
  assert(__shfl_xor_sync(kAll, -(1LL << 40) * t, 9) == -(1LL << 40) * (t ^ 9));
  assert(__shfl_xor_sync(kAll, kAll - t, 9) == kAll - (t ^ 9));
}

__global__ void masks() {
  const int t = threadIdx.x;
  if (t < 16) {
    int sum = t;
    for (int step = 8; step > 0; step /= 2) sum += __shfl_xor_sync(0x0000ffff, sum, step);
    assert(sum == 120);
  } else {
    assert(__shfl_sync(0xffff0000, t, 20) == 20);
  }
  assert(__shfl_xor_sync(t % 2 ? 0xaaaaaaaa : 0x55555555, t, 2) == (t ^ 2));
  __syncwarp();
  assert(__shfl_sync(kAll, t, 31 - t) == 31 - t);
}

__global__ void short_warp() {
  const int t = threadIdx.x;
  assert(__shfl_xor_sync(t < 32 ? kAll : 0xff, t, 7) == (t ^ 7));
}
