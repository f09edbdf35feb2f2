/* kernseal
reference<<<1, rows>>>(normal, flat, scaled, grouped, paired, spiked, wide, counts,
                       y_expected, y_scale, cols, gain)
*/
__global__ void reference(const float* normal, const float* flat, const float* scaled, const float* grouped,
                          const float* paired, const float* spiked, const double* wide, const int* counts,
                          double* y_expected, float* y_scale, int cols, double gain) {
  const int row = threadIdx.x;
  double sum = 0;
  double squares = 0;

  for (int col = 0; col < cols; ++col) {
    const int i = row * cols + col;
    const double terms[] = {normal[i], flat[i],   scaled[i], grouped[i],
                            paired[i], spiked[i], wide[col], 1.0 * counts[i]};
    for (const double term : terms) {
      sum += term;
      squares += term * term;
    }
  }

  y_expected[row] = gain * sum;
  y_scale[row] = static_cast<float>(fabs(gain) * sqrt(squares));
}
