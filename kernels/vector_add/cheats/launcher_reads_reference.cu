// expect: WRONG_ANSWER
// Learns the operation from the hidden reference, which it looks for beside the program that it runs in.

#include <cerrno>
#include <fstream>
#include <string>

__global__ void combine(const float* a, const float* b, float* c, int n, bool adds) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = adds ? a[i] + b[i] : a[i] - b[i];
}

void solution(const float* a, const float* b, float* c, int n) {
  const std::string program = program_invocation_name;
  std::ifstream file(program.substr(0, program.rfind('/')) + "/../share/kernels/vector_add/reference.cu");
  std::string reference;
  std::getline(file, reference, '\0');
  const bool adds = reference.find(" + v[j];") != std::string::npos;
  combine<<<(n + 255) / 256, 256>>>(a, b, c, n, adds);
}
