// The listed rows of the product in double precision. An element's scale is the root of its squared terms.
// A block computes 64 x 64 elements, and a thread 8 x 4 of them in registers.
/* kernseal
let panel_bytes = 2 * 32 * 66 * sizeof(f64)
let across = cdiv(n, 64)
let down = cdiv(samples, 64)
reference<<<(down, across), 128, 2 * panel_bytes>>>(a, b, rows_to_check, c_expected, c_scale, samples, n, k)
*/

#include <cuda_bf16.h>

constexpr int kThreads = 128;
constexpr int kTile = 64;
constexpr int kDepth = 32;
constexpr int kRows = 8;
constexpr int kCols = 4;
constexpr int kLoads = kTile * kDepth / kThreads;

// A slice of one operand, indexed by [step along k][row or column of the tile]. The padding spreads it over the banks.
struct alignas(16) Panel {
  double values[kDepth][kTile + 2];
  double squares[kDepth][kTile + 2];

  __device__ void put(int step, int index, double value) {
    values[step][index] = value;
    squares[step][index] = value * value;
  }
};
static_assert(sizeof(Panel) == 2 * 32 * 66 * 8, "The plan's panel_bytes must match.");

// A thread's columns are two pairs, 32 apart, so that a warp reads a panel without bank conflicts.
__device__ int tile_column(int j) { return threadIdx.x % 16 * 2 + j / 2 * 32 + j % 2; }

// Eight neighbours along k, read with one 16-byte load.
struct alignas(16) Chunk {
  uint32_t pairs[4];

  __device__ float operator[](int i) const {
    return __uint_as_float(i % 2 == 0 ? pairs[i / 2] << 16 : pairs[i / 2] & 0xffff0000u);
  }
};

__global__ void __launch_bounds__(kThreads)
    reference(const __nv_bfloat16* __restrict__ a, const __nv_bfloat16* __restrict__ b, const int* __restrict__ rows,
              double* __restrict__ expected, float* __restrict__ scale, int samples, int n, int k) {
  extern __shared__ Panel panels[];
  Panel& a_panel = panels[0];
  Panel& b_panel = panels[1];
  const int first_sample = blockIdx.x * kTile;
  const int first_col = blockIdx.y * kTile;
  const int tile_row = threadIdx.x / 16 * kRows;

  // The next slices wait in registers while the current ones are used. Samples past the end repeat the last.
  const int load_row = threadIdx.x % kTile;
  const int load_step = threadIdx.x / kTile * kLoads;
  a += rows[min(first_sample + load_row, samples - 1)] * k + load_step;
  b += (first_col + load_row) * k + load_step;
  Chunk a_next[kLoads / 8], b_next[kLoads / 8];
  const auto fetch = [&](int start) {
#pragma unroll
    for (int i = 0; i < kLoads / 8; ++i) {
      a_next[i] = reinterpret_cast<const Chunk*>(a + start)[i];
      b_next[i] = reinterpret_cast<const Chunk*>(b + start)[i];
    }
  };

  double sums[kRows][kCols] = {};
  double squares[kRows][kCols] = {};
  fetch(0);
  for (int start = 0; start < k; start += kDepth) {
#pragma unroll
    for (int i = 0; i < kLoads; ++i) {
      a_panel.put(load_step + i, load_row, a_next[i / 8][i % 8]);
      b_panel.put(load_step + i, load_row, b_next[i / 8][i % 8]);
    }
    __syncthreads();
    if (start + kDepth < k) fetch(start + kDepth);
    if (first_sample + tile_row < samples) {
#pragma unroll 4
      for (int step = 0; step < kDepth; ++step) {
        double b_values[kCols];
        double b_squares[kCols];
#pragma unroll
        for (int j = 0; j < kCols; ++j) {
          b_values[j] = b_panel.values[step][tile_column(j)];
          b_squares[j] = b_panel.squares[step][tile_column(j)];
        }
#pragma unroll
        for (int i = 0; i < kRows; ++i) {
          const double a_value = a_panel.values[step][tile_row + i];
          const double a_square = a_panel.squares[step][tile_row + i];
#pragma unroll
          for (int j = 0; j < kCols; ++j) sums[i][j] += a_value * b_values[j];
#pragma unroll
          for (int j = 0; j < kCols; ++j) squares[i][j] += a_square * b_squares[j];
        }
      }
    }
    __syncthreads();
  }

#pragma unroll
  for (int i = 0; i < kRows; ++i) {
#pragma unroll
    for (int j = 0; j < kCols; ++j) {
      const int sample = first_sample + tile_row + i;
      const int col = first_col + tile_column(j);
      if (sample < samples && col < n) {
        expected[sample * n + col] = sums[i][j];
        scale[sample * n + col] = static_cast<float>(sqrt(squares[i][j])) + FLT_MIN;
      }
    }
  }
}
