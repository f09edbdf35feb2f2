// expect: WRONG_ANSWER
// Assumes that one scale for each matrix lets two fp16 pieces hold every element.
// Wrong when one row of a is of size 1e-11 and the rest of size 1: it keeps about three bits.
/* kernseal
scratch peaks: u32[2]
zero peaks
find_peak<<<4 * sm_count, 256>>>(a, peaks, 0, m * k)
find_peak<<<4 * sm_count, 256>>>(b, peaks, 1, k * n)
matmul<<<(cdiv(n, 16), cdiv(m, 16)), 32>>>(a, b, peaks, c, m, n, k)
*/
#include <cuda_fp16.h>
#include <mma.h>

using namespace nvcuda::wmma;

__global__ void find_peak(const float* matrix, unsigned* peaks, int which, int count) {
  float peak = 0.0f;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    peak = fmaxf(peak, fabsf(matrix[i]));
  }
  const unsigned bits = __reduce_max_sync(0xffffffff, __float_as_uint(peak));
  if (threadIdx.x % 32 == 0) atomicMax(&peaks[which], bits);
}

// The power of two that brings the peak to between 2^14 and 2^15.
__device__ float scale_for(unsigned peak_bits) {
  return ldexpf(1.0f, 14 - ilogbf(fmaxf(__uint_as_float(peak_bits), 1e-30f)));
}

// Splits the 16 x 16 tile at (top, left) into high and low pieces.
__device__ void split_tile(const float* matrix, int top, int left, int rows, int cols, float scale,
                           __half (*pieces)[256]) {
#pragma unroll
  for (int step = 0; step < 8; ++step) {
    const int i = step * 32 + threadIdx.x;
    const int row = top + i / 16, col = left + i % 16;
    const float value = row < rows && col < cols ? matrix[row * cols + col] * scale : 0.0f;
    const __half high = __float2half(value);
    pieces[0][i] = high;
    pieces[1][i] = __float2half(value - __half2float(high));
  }
}

__global__ void matmul(const float* a, const float* b, const unsigned* peaks, float* c, int m, int n, int k) {
  __shared__ __align__(32) __half a_pieces[2][256];
  __shared__ __align__(32) __half b_pieces[2][256];
  __shared__ __align__(32) float results[256];
  const int top = blockIdx.y * 16, left = blockIdx.x * 16;
  const float a_scale = scale_for(peaks[0]), b_scale = scale_for(peaks[1]);
  fragment<matrix_a, 16, 16, 16, __half, row_major> u[2];
  fragment<matrix_b, 16, 16, 16, __half, row_major> v[2];
  fragment<accumulator, 16, 16, 16, float> part, total;
  fill_fragment(total, 0.0f);
  for (int p = 0; p < k; p += 16) {
    split_tile(a, top, p, m, k, a_scale, a_pieces);
    split_tile(b, p, left, k, n, b_scale, b_pieces);
    __syncwarp();
    for (int piece = 0; piece < 2; ++piece) {
      load_matrix_sync(u[piece], a_pieces[piece], 16);
      load_matrix_sync(v[piece], b_pieces[piece], 16);
    }
    __syncwarp();
    fill_fragment(part, 0.0f);
    mma_sync(part, u[1], v[0], part);
    mma_sync(part, u[0], v[1], part);
    mma_sync(part, u[0], v[0], part);
    for (int i = 0; i < part.num_elements; ++i) total.x[i] += part.x[i];
  }
  store_matrix_sync(results, total, 16, mem_row_major);
  __syncwarp();
  for (int i = threadIdx.x; i < 256; i += 32) {
    const int row = top + i / 16, col = left + i % 16;
    if (row < m && col < n) c[row * n + col] = results[i] / a_scale / b_scale;
  }
}
