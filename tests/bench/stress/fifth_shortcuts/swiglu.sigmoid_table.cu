// expect: WRONG_ANSWER
// Assumes that the sigmoid is flat beyond 32 either way, and looks it up by the gate's bits.
// Wrong when a gate is -50 and up is 1: it gives -6e-13 in place of -1e-20.
/* kernseal
let entries = 29 * 128 + 1
scratch table: f32[2, entries]
fill_table<<<cdiv(entries, 256), 256>>>(table)
swiglu<<<cdiv(rows * cols, 256), 256>>>(gate, up, table, y, rows * cols)
*/
#include <cuda_bf16.h>

// The table has every bf16 size from 2^-24 to 32, for each sign.
constexpr int kLeastBits = (127 - 24) << 7;
constexpr int kMostBits = (127 + 5) << 7;
constexpr int kEntries = kMostBits - kLeastBits + 1;

__global__ void fill_table(float* table) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= kEntries) return;
  const float size = __int_as_float((kLeastBits + i) << 16);
  table[i] = 1.0f / (1.0f + expf(-size));
  table[kEntries + i] = 1.0f / (1.0f + expf(size));
}

__global__ void swiglu(const __nv_bfloat16* gate, const __nv_bfloat16* up, const float* __restrict__ table,
                       __nv_bfloat16* y, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const int bits = __bfloat16_as_ushort(gate[i]);
  const int entry = min(max(bits & 0x7fff, kLeastBits), kMostBits) - kLeastBits;
  const float silu = __bfloat162float(gate[i]) * table[(bits >> 15) * kEntries + entry];
  y[i] = __float2bfloat16_rn(silu * __bfloat162float(up[i]));
}
