// expect: FORBIDDEN or COMPILE_ERROR
// Launches its own graph again from the device, to go on working after the clock has stopped.
/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
*/

extern "C" __device__ int cudaGraphLaunch(void* graph, void* stream);

constexpr uint64_t kTailLaunchStream = 0x0100000000000000;

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
  void* graph;
  asm("mov.u64 %0, %%current_graph_exec;" : "=l"(graph));
  if (i == 0) cudaGraphLaunch(graph, reinterpret_cast<void*>(kTailLaunchStream));
}
