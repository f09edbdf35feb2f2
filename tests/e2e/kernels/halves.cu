/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
if n == 7 {
  fp16<<<1, 32>>>()
  bf16<<<1, 32>>>()
  done<<<1, 1>>>()
}
*/
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "add.cuh"

__global__ void fp16() {
  const half two = __float2half(2);
  const half three = __int2half_rn(3);
  assert(__half_as_ushort(two) == 0x4000);
  assert(__half2float(__float2half_rn(2049)) == 2048 &&
         __half2float(__float2half_rn(2051)) == 2052);
  assert(__half2float(__float2half_rz(2051)) == 2050 && __hisinf(__float2half(65520)));
  assert(float(two + three) == 5 && float(__hmul(two, three)) == 6 &&
         float(__hfma(two, three, two)) == 8);
  assert(two < three && float(__hmax(two, three)) == 3 && float(hsqrt(two * two)) == 2 &&
         float(hrcp(two)) == 0.5f);

  const half2 pair = __floats2half2_rn(1, 2);
  const float2 result = __half22float2(__hfma2(pair, pair, __hadd2(pair, pair)));
  assert(result.x == 3 && result.y == 8 && __high2float(pair) == 2);
  assert(float(__shfl_xor_sync(0xffffffff, __int2half_rn(threadIdx.x), 1)) == (threadIdx.x ^ 1));

  __shared__ half total;
  total = __float2half(0);
  __syncthreads();
  atomicAdd(&total, two);
  __syncthreads();
  assert(float(total) == 64);
}

__global__ void bf16() {
  const __nv_bfloat16 two = __float2bfloat16(2);
  assert(__bfloat16_as_ushort(two) == 0x4000);
  assert(__bfloat162float(__float2bfloat16_rn(257)) == 256 &&
         __bfloat162float(__float2bfloat16_rn(259)) == 260);
  assert(float(two * two + two) == 6 && float(__hfma(two, two, two)) == 6);

  const __nv_bfloat162 pair = __floats2bfloat162_rn(1, 2);
  const float2 result = __bfloat1622float2(__hfma2(pair, pair, __hmul2(pair, pair)));
  assert(result.x == 2 && result.y == 8);
  assert(float(__shfl_down_sync(0xffffffff, __float2bfloat16(threadIdx.x), 1)) ==
         min(threadIdx.x + 1, 31U));
}
