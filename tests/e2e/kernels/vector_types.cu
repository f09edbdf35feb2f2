/* kernseal
add4<<<cdiv(n, 1024), 256>>>(a, b, c, n)
if n == 7 {
  check<<<1, 1>>>()
  done<<<1, 1>>>()
}
*/
#include "add.cuh"

static_assert(sizeof(float3) == 12 && alignof(float2) == 8 && alignof(float4) == 16 &&
              alignof(double2) == 16);

__constant__ int2 kTable[2] = {{1, 2}, {3, 4}};

__global__ void add4(const float4* __restrict__ a, const float4* __restrict__ b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (4 * i + 4 <= n) {
    const float4 x = __ldg(a + i);
    const float4 y = __ldcs(b + i);
    __stcs(reinterpret_cast<float4*>(c) + i,
           make_float4(x.x + y.x, x.y + y.y, x.z + y.z, x.w + y.w));
  } else {
    for (int j = 4 * i; j < n; ++j)
      c[j] = reinterpret_cast<const float*>(a)[j] + reinterpret_cast<const float*>(b)[j];
  }
}

__global__ void check() {
  const uchar4 bytes = make_uchar4(1, 2, 3, 4);
  assert(*reinterpret_cast<const unsigned*>(&bytes) == 0x04030201);
  assert(make_uint4(1, 2, 3, 4).w == 4 && make_double2(0.5, 1.5).y == 1.5 &&
         make_int3(1, 2, 3).z == 3);
  assert(kTable[threadIdx.x + 1].y == 4);
  assert(dim3(5).y == 1);
}
