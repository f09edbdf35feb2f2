#!/usr/bin/env bash
# Prints the folder of a CUDA 13 toolkit that has the headers of NVRTC and cuBLAS, or fails.
is_whole() {
  [ -e "$1/nvrtc.h" ] && [ -e "$1/cublasLt.h" ] && grep -qs 'define CUDA_VERSION 13' "$1/cuda.h"
}

root=$(cd "$(dirname "$0")/.." && pwd)
for home in "${CUDA_HOME:-}" "${CUDA_PATH:-}" /usr/local/cuda /usr/local/cuda-13 "$root/.deps/cuda/nvidia/cu13"; do
  for prefix in "$home" "$home/targets/x86_64-linux"; do
    if [ -n "$home" ] && is_whole "$prefix/include"; then
      echo "$prefix"
      exit 0
    fi
  done
done
exit 1
