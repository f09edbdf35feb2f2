/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
if n == 7 {
  votes<<<2, 64>>>()
  active<<<1, 40>>>()
  matches<<<1, 64>>>()
  done<<<1, 1>>>()
}
*/
#include "add.cuh"

constexpr unsigned kAll = 0xffffffff;

__global__ void votes() {
  const int lane = threadIdx.x % 32;
  assert(__ballot_sync(kAll, lane % 4 == 0) == 0x11111111);
  assert(__ballot_sync(kAll, threadIdx.x < 35) == (threadIdx.x < 32 ? kAll : 7));
  assert(__any_sync(kAll, lane == 31) && !__any_sync(kAll, lane == 32));
  assert(__all_sync(kAll, lane + 1) && !__all_sync(kAll, lane));
  if (lane < 8) {
    assert(__ballot_sync(0xff, lane % 2) == 0xaa);
    assert(__all_sync(0xff, lane < 8));
  }
  assert(__reduce_add_sync(kAll, lane) == 496);
  assert(__reduce_min_sync(kAll, lane - 5) == -5 && __reduce_max_sync(kAll, lane - 5) == 26);
  assert(__reduce_or_sync(kAll, 1U << lane) == kAll && __reduce_xor_sync(kAll, 1U) == 0);
}

__global__ void active() {
  const int t = threadIdx.x;
  assert(__activemask() == (t < 32 ? kAll : 0xff));
  __syncthreads();
  if (t < 5) assert(__activemask() == 0x1f);
  __syncthreads();
  if (t % 2) return;
  assert(__activemask() == (t < 32 ? 0x55555555 : 0x55));
}

__global__ void matches() {
  const int lane = threadIdx.x % 32;
  assert(__match_any_sync(kAll, lane % 4) == 0x11111111U << lane % 4);
  assert(__match_any_sync(kAll, (1LL << 40) * (lane / 16)) == 0xffffU << lane / 16 * 16);
  int same = -1;
  assert(__match_all_sync(kAll, 7, &same) == kAll && same);
  assert(__match_all_sync(kAll, lane, &same) == 0 && !same);
}
