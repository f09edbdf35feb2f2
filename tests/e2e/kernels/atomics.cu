/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
if n == 7 {
  scratch totals: i32[8]
  scratch real: f32[1]
  scratch precise: f64[1]
  scratch wide: i64[1]
  zero totals; zero real; zero precise; zero wide
  old_values<<<1, 1>>>()
  contend<<<4, 64>>>(totals, real, precise, wide)
  check<<<1, 1>>>(totals, real, precise, wide)
  hand_over<<<1, 64>>>()
  done<<<1, 1>>>()
}
*/
#include "add.cuh"

__global__ void old_values() {
  __shared__ unsigned x;
  x = 12;
  assert(atomicAdd(&x, 3) == 12 && atomicSub(&x, 1) == 15 && atomicAnd(&x, 6) == 14 &&
         atomicOr(&x, 9) == 6);
  assert(atomicXor(&x, 5) == 15 && atomicMin(&x, 4) == 10 && atomicMax(&x, 8) == 4 &&
         atomicExch(&x, 2) == 8);
  assert(atomicCAS(&x, 1, 9) == 2 && atomicCAS(&x, 2, 3) == 2);
  assert(atomicInc(&x, 3) == 3 && atomicDec(&x, 5) == 0 && atomicAdd_block(&x, 1) == 5 && x == 6);
}

__global__ void contend(int* totals, float* real, double* precise, unsigned long long* wide) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  atomicAdd(&totals[0], i);
  atomicMin(&totals[1], -i);
  atomicMax(&totals[2], i);
  atomicAdd(real, 0.5f);
  atomicAdd(precise, 0.25);
  atomicAdd(wide, 1ULL << 32);
  for (int seen = 0, old; (old = atomicCAS(&totals[3], seen, seen + 2)) != seen;) seen = old;

  while (atomicCAS(&totals[4], 0, 1) != 0) {
  }
  ++*static_cast<volatile int*>(&totals[5]);
  __threadfence();
  atomicExch(&totals[4], 0);
}

__global__ void check(const int* totals, const float* real, const double* precise,
                      const unsigned long long* wide) {
  assert(totals[0] == 32640 && totals[1] == -255 && totals[2] == 255 && totals[3] == 512 &&
         totals[5] == 256);
  assert(*real == 128 && *precise == 64 && *wide == 1ULL << 40);
}

// The first warp spins until the second has run.
__global__ void hand_over() {
  __shared__ int flag;
  if (threadIdx.x == 0) flag = 0;
  __syncthreads();
  if (threadIdx.x == 63) atomicExch(&flag, 1);
  if (threadIdx.x == 0) {
    while (atomicAdd(&flag, 0) == 0) {
    }
  }
}
