// needs: gpu
// fp8 tensor cores. One warp for each tile of 16 x 8; operands are read as words of four elements.
/* kernseal
matmul<<<(n / 8, m / 16), 32>>>(a, b, c, n, k / 4)
*/
#include <cuda_bf16.h>

__global__ void matmul(const unsigned* a, const unsigned* b, __nv_bfloat16* c, int n, int words) {
  const int group = threadIdx.x / 4, member = threadIdx.x % 4;
  const int row = 16 * blockIdx.y + group;
  const unsigned* upper = a + row * words + member;
  const unsigned* lower = upper + 8 * words;
  const unsigned* right = b + (8 * blockIdx.x + group) * words + member;
  float sums[4] = {};
  for (int j = 0; j < words; j += 8) {
    asm volatile(
        "mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e4m3.f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(upper[j]), "r"(lower[j]), "r"(upper[j + 4]), "r"(lower[j + 4]), "r"(right[j]), "r"(right[j + 4]));
  }
  const int col = 8 * blockIdx.x + 2 * member;
  for (int i = 0; i < 4; ++i) c[(row + i / 2 * 8) * n + col + i % 2] = __float2bfloat16_rn(sums[i]);
}
