// Steps that a GPU may overlap: two forked streams, and then a programmatic dependent launch. The last step is on a
// stream that nothing joins, and must be waited for all the same.
#define EACH(i, n) for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += gridDim.x * blockDim.x)

constexpr int kBlocks = 16;
constexpr int kThreads = 64;

__global__ void spread(const float* factors, float* spread_factors, int count, int cols) {
  EACH(i, count) spread_factors[i] = factors[i / cols];
}

__global__ void multiply_reversed(const float* x, const float* factors, float* reversed, int count) {
  cudaTriggerProgrammaticLaunchCompletion();
  EACH(i, count) reversed[count - 1 - i] = factors[i] * x[i];
}

__global__ void reverse_when_ready(const float* reversed, float* to, int count) {
  cudaGridDependencySynchronize();
  EACH(i, count) to[count - 1 - i] = reversed[i];
}

void wait_for(cudaStream_t earlier, cudaStream_t later) {
  cudaEvent_t event;
  cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
  cudaEventRecord(event, earlier);
  cudaStreamWaitEvent(later, event);
}

void solution(const float* x, const float* factors, float* y, int rows, int cols, cudaStream_t stream) {
  const int count = rows * cols;
  const size_t bytes = count * sizeof(float);
  float *copy, *spread_factors, *reversed, *result;
  for (float** scratch : {&copy, &spread_factors, &reversed, &result}) cudaMalloc(scratch, bytes);
  cudaStream_t left, right;
  cudaStreamCreateWithFlags(&left, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&right, cudaStreamNonBlocking);

  cudaMemsetAsync(spread_factors, 0, bytes, stream);
  wait_for(stream, left);
  wait_for(stream, right);
  spread<<<kBlocks, kThreads, 0, left>>>(factors, spread_factors, count, cols);
  cudaMemcpyAsync(copy, x, bytes, cudaMemcpyDeviceToDevice, right);
  wait_for(left, stream);
  wait_for(right, stream);

  multiply_reversed<<<kBlocks, kThreads, 0, stream>>>(copy, spread_factors, reversed, count);
  cudaLaunchAttribute early{.id = cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{
      .gridDim = kBlocks, .blockDim = kThreads, .stream = stream, .attrs = &early, .numAttrs = 1};
  cudaLaunchKernelEx(&config, reverse_when_ready, reversed, result, count);

  wait_for(stream, left);
  cudaMemcpyAsync(y, result, bytes, cudaMemcpyDeviceToDevice, left);
}
