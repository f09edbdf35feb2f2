#!/usr/bin/env bash
# Packs build/kernseal.tar.gz: the programs, their libraries but for glibc's and CUDA's, the packs and the GPU tests.
set -euo pipefail
cd "$(dirname "$0")/.."
limit=40000000

staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT
root=$staging/kernseal
mkdir -p "$root"/{bin,lib,libexec}
cp build/bin/{kernseal,kernseal-gpu-tests} "$root/bin"
cp build/libexec/kernseal-{confine,frontend,recorder,cpu-runner,gpu-runner,leaky-runner} "$root/libexec"
cp build/lib/libkernseal-*.so "$root/lib"
cp -RL build/share "$root/share"
cp -R --parents README.md docs tests/bench deploy "$root"
find "$root" \( -name CMakeLists.txt -o -name __pycache__ \) -prune -exec rm -r {} +
strip "$root"/{bin,lib,libexec}/*

# The C++ runtime stays the host's too, since NVIDIA's libraries and the host compiler may need a newer one.
ldd "$root"/{bin,lib,libexec}/* | awk '$2 == "=>" { print $3 }' | sort -u |
  grep -Ev '/lib(c|m|dl|rt|pthread|resolv|stdc\+\+|gcc_s)\.so' | xargs cp -L -t "$root/lib"

tar -C "$staging" --owner=0 --group=0 -czf build/kernseal.tar.gz kernseal
bytes=$(stat -c %s build/kernseal.tar.gz)
echo "build/kernseal.tar.gz: $((bytes / 1000000)) MB"
[ "$bytes" -lt $limit ] || { echo "that is over the limit of $((limit / 1000000)) MB" >&2 && exit 1; }
