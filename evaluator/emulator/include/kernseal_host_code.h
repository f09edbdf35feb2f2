// Lets the host code beside a launcher's kernels compile for emulation, where it is never run.
#pragma once

#include <cuda_runtime.h>

// What the toolkit declares only for nvcc.
#define KERNSEAL_DECLARE(name)  \
  template <class... Arguments> \
  cudaError_t name(Arguments&&...);
KERNSEAL_DECLARE(cudaFuncGetAttributes)
KERNSEAL_DECLARE(cudaFuncSetAttribute)
KERNSEAL_DECLARE(cudaFuncSetCacheConfig)
#undef KERNSEAL_DECLARE

// A launch has ended before the next begins.
inline void cudaGridDependencySynchronize() {}
inline void cudaTriggerProgrammaticLaunchCompletion() {}

// The C library's start files would define it.
__attribute__((visibility("hidden"), used)) void* __dso_handle = nullptr;
