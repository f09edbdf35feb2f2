/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
if n == 7 {
  math<<<1, 1>>>(1.0)
  conversions<<<1, 1>>>(2.5)
  bits<<<1, 1>>>(240)
  done<<<1, 1>>>()
}
*/
#include "add.cuh"

__device__ bool Near(float value, double expected) { return fabs(value - expected) < 1e-5; }

__global__ void math(float one) {
  assert(Near(__expf(one), 2.7182818) && Near(exp2f(3 * one), 8) &&
         Near(__logf(2 * one), 0.6931472));
  assert(Near(__log2f(8 * one), 3) && Near(__powf(2 * one, 3), 8) && Near(tanhf(one), 0.7615942));
  assert(Near(__sinf(one), 0.8414710) && Near(__cosf(one), 0.5403023) &&
         Near(erff(one), 0.8427008));
  assert(Near(rsqrtf(4 * one), 0.5) && Near(__fdividef(one, 4), 0.25) &&
         __frcp_rn(8 * one) == 0.125f);
  assert(__saturatef(3 * one) == 1 && __saturatef(-one) == 0 && __saturatef(NAN * one) == 0);
  assert(fmaxf(NAN, one) == 1 && max(one, 2.0f) == 2 && min(-3, 2) == -3 &&
         abs(-1.5f * one) == 1.5f);
  assert(isinf(one / 0.0f) && isnan(sqrtf(-one)) && copysignf(2, -one) == -2);

  // The square's last bit survives only in a fused operation.
  const float x = one + 0x1p-12f;
  assert(__fmaf_rn(x, x, -one) == 0x1p-11f + 0x1p-24f);
  assert(__fadd_rn(__fmul_rn(x, x), -one) == 0x1p-11f);
}

__global__ void conversions(float x) {
  assert(__float2int_rn(x) == 2 && __float2int_rn(x + 1) == 4 && __float2int_rz(-x) == -2);
  assert(__float2int_rd(-x) == -3 && __float2int_ru(x) == 3);
  assert(__float2int_rn(x * 1e20f) == INT_MAX && __float2int_rz(x * -1e20f) == INT_MIN &&
         __float2uint_rn(-x) == 0);
  assert(__float2int_rn(x * NAN) == 0);
  assert(__float_as_uint(x) == 0x40200000 && __int_as_float(0x40200000) == x);
  assert(__double_as_longlong(x) == 0x4004000000000000);
}

__global__ void bits(unsigned x) {
  assert(__popc(x) == 4 && __popcll(~0ULL - x) == 60 && __brev(x) == 0x0f000000);
  assert(__clz(x) == 24 && __clz(x - 240) == 32 && __clzll(x) == 56 && __ffs(x) == 5 &&
         __ffs(x - 240) == 0);
  assert(__umulhi(x << 24, 256) == x && __mulhi(-1, x) == -1 && __umul64hi(1ULL << 63, x) == 120);
  assert(__funnelshift_l(0x80000000, x, 1) == 0x1e1 && __funnelshift_r(x, 1, 4) == 0x1000000f);
  assert(__byte_perm(0x33221100, 0x77665544, 0x7140) == 0x77114400);
  assert(__dp4a(0x01ff0203, 0x04050607, 100) == 132 && __dp4a(0x01ff0203U, 0x04050607U, x) == 1552);
}
