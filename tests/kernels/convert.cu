// Converts with the toolkit's own types. The test adds a plan, and defines FROM and TO.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

__global__ void widen(const FROM* x, double* y, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    y[i] = sizeof(FROM) == 8 ? double(x[i]) : float(x[i]);
}

__global__ void convert(const FROM* x, TO* y, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    y[i] = sizeof(FROM) == 8 ? TO(double(x[i])) : TO(float(x[i]));
}

__global__ void describe(const FROM* x, int n) {
  double sum = 0, squares = 0, least = INFINITY, greatest = -INFINITY, products = 0;
  for (int i = 0; i < n; ++i) {
    const double value = float(x[i]);
    sum += value;
    squares += value * value;
    least = fmin(least, value);
    greatest = fmax(greatest, value);
    products += value * float(x[i ^ 1]);
  }
  printf("%f %f %f %f %f\n", sum / n, squares / n, least, greatest, products / n);
}
