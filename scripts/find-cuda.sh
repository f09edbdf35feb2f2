#!/usr/bin/env bash
# Prints the folder of a CUDA 13 toolkit, or fails.
root=$(cd "$(dirname "$0")/.." && pwd)
for home in "${CUDA_HOME:-}" "${CUDA_PATH:-}" /usr/local/cuda /usr/local/cuda-13 "$root/.deps/cuda/nvidia/cu13"; do
  for prefix in "$home" "$home/targets/x86_64-linux"; do
    if [ -n "$home" ] && [ -e "$prefix/include/nvrtc.h" ] && grep -qs 'define CUDA_VERSION 13' "$prefix/include/cuda.h"; then
      echo "$prefix"
      exit 0
    fi
  done
done
exit 1
