// The stand-in CUDA runtime: allocations, memsets, copies and tensor maps.

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <cstdlib>
#include <optional>
#include <utility>

#include "evaluator/frontend/launcher/recorder/recording.h"
#include "evaluator/launch/tensor_map.h"

using kernseal::recorder::Recording;

namespace {

// The most dimensions that the driver lets a tensor map have.
constexpr uint32_t kMaxRank = 5;

// Writes to `bytes` the stand-in for `map`, with `address` as its base. It refuses a map that no
// GPU would take.
CUresult Encode(kernseal::wire::TensorMap map, void* address, CUtensorMap* bytes,
                const char* call) {
  Recording& recording = Recording::Get();
  *map.mutable_base() = recording.PlaceOf(address, call);

  const absl::Status valid = kernseal::ExtentOf(map).status();
  if (!valid.ok()) recording.Refuse(kernseal::v1::INVALID_PLAN, kernseal::Message(valid), call);

  recording.memory().Encode(map, bytes);
  return CUDA_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-*): these are CUDA's names.
extern "C" {

// Allocations

cudaError_t cudaMalloc(void** address, size_t bytes) {
  *address = bytes > 0 ? Recording::Get().Allocate(bytes, "cudaMalloc") : nullptr;
  return cudaSuccess;
}
cudaError_t cudaMallocAsync(void** address, size_t bytes, cudaStream_t) {
  return cudaMalloc(address, bytes);
}

cudaError_t cudaFree(void* address) {
  Recording::Get().Free(address);
  return cudaSuccess;
}
cudaError_t cudaFreeAsync(void* address, cudaStream_t) { return cudaFree(address); }

cudaError_t cudaMallocHost(void** address, size_t bytes) {
  *address = std::calloc(bytes, 1);
  return *address != nullptr ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaHostAlloc(void** address, size_t bytes, unsigned flags) {
  if ((flags & cudaHostAllocMapped) != 0) {
    Recording::Get().Refuse(kernseal::v1::FORBIDDEN,
                            "mapped host memory would share data with the host", "cudaHostAlloc");
  }
  return cudaMallocHost(address, bytes);
}

cudaError_t cudaFreeHost(void* address) {
  std::free(address);
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  const kernseal::wire::Target& target = Recording::Get().target();
  *free = target.max_scratch_bytes();
  *total = target.memory_bytes();
  return cudaSuccess;
}

// Memsets and copies. Those that take no stream go in the default one.

cudaError_t cudaMemset(void* to, int value, size_t bytes) {
  Recording::Get().Fill(to, value, bytes, nullptr, "cudaMemset");
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream) {
  Recording::Get().Fill(to, value, bytes, stream, "cudaMemsetAsync");
  return cudaSuccess;
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind) {
  Recording::Get().Copy(to, from, bytes, nullptr, "cudaMemcpy");
  return cudaStreamSynchronize(nullptr);
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind,
                            cudaStream_t stream) {
  Recording::Get().Copy(to, from, bytes, stream, "cudaMemcpyAsync");
  return cudaSuccess;
}

cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* from, size_t bytes,
                                    size_t offset, cudaMemcpyKind, cudaStream_t stream) {
  constexpr char kCall[] = "cudaMemcpyToSymbol";
  Recording& recording = Recording::Get();
  char* const to = recording.AddressOfVariable(symbol, kCall) + offset;
  recording.Copy(to, from, bytes, stream, kCall);
  return cudaSuccess;
}

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, size_t bytes, size_t offset,
                               cudaMemcpyKind kind) {
  cudaMemcpyToSymbolAsync(symbol, from, bytes, offset, kind, nullptr);
  return cudaStreamSynchronize(nullptr);
}

cudaError_t cudaMemcpyFromSymbolAsync(void* to, const void* symbol, size_t bytes, size_t offset,
                                      cudaMemcpyKind, cudaStream_t stream) {
  constexpr char kCall[] = "cudaMemcpyFromSymbol";
  Recording& recording = Recording::Get();
  const char* const from = recording.AddressOfVariable(symbol, kCall) + offset;
  recording.Copy(to, from, bytes, stream, kCall);
  return cudaSuccess;
}

cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, size_t bytes, size_t offset,
                                 cudaMemcpyKind kind) {
  cudaMemcpyFromSymbolAsync(to, symbol, bytes, offset, kind, nullptr);
  return cudaStreamSynchronize(nullptr);
}

cudaError_t cudaGetSymbolAddress(void** address, const void* symbol) {
  *address = Recording::Get().AddressOfVariable(symbol, "cudaGetSymbolAddress");
  return cudaSuccess;
}

cudaError_t cudaGetSymbolSize(size_t* bytes, const void* symbol) {
  *bytes = Recording::Get().BytesOfVariable(symbol, "cudaGetSymbolSize");
  return cudaSuccess;
}

// Tensor maps

CUresult cuTensorMapEncodeTiled(CUtensorMap* bytes, CUtensorMapDataType type, cuuint32_t rank,
                                void* address, const cuuint64_t* sizes, const cuuint64_t* strides,
                                const cuuint32_t* box, const cuuint32_t* element_strides,
                                CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  // With too high a rank no array is read, and Encode refuses the map for having no dimensions.
  const uint32_t dimensions = rank <= kMaxRank ? rank : 0;
  kernseal::wire::TensorMap map;
  for (uint32_t i = 0; i < dimensions; ++i) {
    map.add_sizes(sizes[i]);
    if (i > 0) map.add_strides(strides[i - 1]);
    map.add_box(box[i]);
    map.add_element_strides(element_strides[i]);
  }

  map.set_type(type);
  map.set_interleave(interleave);
  map.set_swizzle(swizzle);
  map.set_l2_promotion(promotion);
  map.set_fill(fill);
  return Encode(std::move(map), address, bytes, "cuTensorMapEncodeTiled");
}

CUresult cuTensorMapReplaceAddress(CUtensorMap* bytes, void* address) {
  const std::optional<kernseal::wire::TensorMap> map = Recording::Get().memory().Decode(bytes);
  if (!map) return CUDA_ERROR_INVALID_VALUE;
  return Encode(*map, address, bytes, "cuTensorMapReplaceAddress");
}

}  // extern "C"
// NOLINTEND(readability-*)
