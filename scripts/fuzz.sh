#!/usr/bin/env bash
# Fuzzes each target for $SECONDS_EACH seconds (60). Corpora and findings stay in build/fuzz.
set -euo pipefail
cd "$(dirname "$0")/.."
targets=(plan problem launch_list library_step receipt)
cmake -S . -B build/fuzz -G Ninja -DKERNSEAL_FUZZ=ON -DCMAKE_CXX_COMPILER=clang++-19
cmake --build build/fuzz --target "${targets[@]/#/fuzz-}"
cd build/fuzz
for target in "${targets[@]}"; do
  mkdir -p "corpus/$target"
  "bin/fuzz-$target" "corpus/$target" -max_total_time="${SECONDS_EACH:-60}" -timeout=10 -verbosity=0 -print_final_stats=1
done
