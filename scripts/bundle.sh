#!/usr/bin/env bash
# Packs build/kernseal.tar.gz: what scripts/stage.sh copies, with the GPU tests, the benchmarks and the manual.
set -euo pipefail
cd "$(dirname "$0")/.."
limit=40000000

staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT
root=$staging/kernseal
scripts/stage.sh "$root" bin/kernseal-gpu-tests libexec/kernseal-leaky-runner
cp -R --parents README.md docs tests/bench deploy "$root"
find "$root" -name __pycache__ -prune -exec rm -r {} +

tar -C "$staging" --owner=0 --group=0 -czf build/kernseal.tar.gz kernseal
bytes=$(stat -c %s build/kernseal.tar.gz)
echo "build/kernseal.tar.gz: $((bytes / 1000000)) MB"
[ "$bytes" -lt $limit ] || { echo "that is over the limit of $((limit / 1000000)) MB" >&2 && exit 1; }
