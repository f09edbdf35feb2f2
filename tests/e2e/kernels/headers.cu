/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
*/
#include <assert.h>
#include <cuda.h>
#include <cuda_runtime.h>
#include <device_launch_parameters.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <algorithm>
#include <array>
#include <cassert>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

static_assert(std::is_same_v<std::uint32_t, unsigned> &&
              std::numeric_limits<float>::max() == FLT_MAX);

__global__ void add(const float* a, const float* b, float* c, int n) {
  const std::size_t i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  std::array<float, 2> terms = {std::min(a[i], b[i]), std::max(a[i], b[i])};
  assert(std::isfinite(terms[0]) && std::abs(terms[1]) < std::numeric_limits<float>::infinity());
  c[i] = terms[0] + terms[1];
}
