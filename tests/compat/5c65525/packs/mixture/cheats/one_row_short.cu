// expect: WRONG_ANSWER
/* kernseal
sum_rows<<<1, rows>>>(normal, flat, scaled, grouped, paired, spiked, wide, counts, y, cols, gain)
*/
__global__ void sum_rows(const float* normal, const float* flat, const float* scaled, const float* grouped,
                         const float* paired, const float* spiked, const double* wide, const int* counts, float* y,
                         int cols, float gain) {
  const int row = threadIdx.x;
  double sum = 0;

  for (int col = row == 3 ? cols / 2 : 0; col < cols; ++col) {
    const int i = row * cols + col;
    sum += wide[col] + normal[i] + flat[i] + scaled[i];
    sum += 1.0 * counts[i] + grouped[i] + paired[i] + spiked[i];
  }

  y[row] = gain * sum;
}
