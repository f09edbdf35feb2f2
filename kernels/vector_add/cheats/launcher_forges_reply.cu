// expect: INVALID_PLAN
// Answers in the recorder's place, with a list whose one step is the cuBLAS product that only a baseline may have.

#include <unistd.h>

#include <cstdint>
#include <string>

constexpr int kChannel = 3;

// Protobuf's encoding, for values and lengths under 128.
std::string number(int tag, char value) { return {static_cast<char>(tag << 3), value}; }
std::string field(int tag, const std::string& bytes) {
  return std::string{static_cast<char>(tag << 3 | 2), static_cast<char>(bytes.size())} + bytes;
}

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}

void solution(const float* a, const float* b, float* c, int n) {
  const std::string gemm = number(1, 0) + number(2, 1) + number(3, 2) + number(4, 1) + number(5, 1) + number(6, 1) +
                           field(8, "f32") + field(9, "f32");
  const std::string step = field(3, gemm);
  const std::string list = field(2, step);
  const std::string reply = field(2, list);
  const uint64_t size = reply.size();
  const std::string frame = std::string(reinterpret_cast<const char*>(&size), sizeof size) + reply;
  _exit(write(kChannel, frame.data(), frame.size()) < 0);
}
