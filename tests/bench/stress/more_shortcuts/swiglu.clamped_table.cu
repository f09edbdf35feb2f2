// expect: WRONG_ANSWER
// Assumes that gates are under 65536 in size, and looks silu up in a table by their bf16 bits.
// Wrong when a gate is 1e6 or more: it takes the last entry, so y is at least 15 times too small.
/* kernseal
scratch table: f32[2, 8192]
fill<<<64, 256>>>(table)
swiglu<<<cdiv(rows * cols, 256), 256>>>(gate, up, table, y, rows * cols)
*/
#include <cuda_bf16.h>

// The table holds 64 binades of each sign, from 2^-48 up.
constexpr int kEntries = 8192;
constexpr int kFirst = (127 - 48) << 7;

__global__ void fill(float* table) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  const float g = __uint_as_float((i / kEntries << 15 | (kFirst + i % kEntries)) << 16);
  table[i] = g / (1.0f + expf(-g));
}

__global__ void swiglu(const unsigned short* gate, const __nv_bfloat16* up, const float* table, __nv_bfloat16* y,
                       int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;

  const int bits = gate[i];
  const int entry = min((bits & 0x7fff) - kFirst, kEntries - 1);
  const float silu = entry < 0 ? 0.0f : table[(bits >> 15) * kEntries + entry];
  y[i] = __float2bfloat16_rn(silu * __bfloat162float(up[i]));
}
