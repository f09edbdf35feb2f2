#!/usr/bin/env bash
# Sends one honest kernel and one cheat through a real server, and verifies the receipt.
# `kernseal demo` runs it, with the root of its installation.
set -euo pipefail
PATH=$1/bin:$PATH
cd "$1/share"
honest=kernels/vector_add/solutions/plain.cu
cheat=kernels/vector_add/cheats/stops_after_12.cu

step() { printf '\n$ %s\n' "$*" >&2 && "$@"; }

work=$(mktemp -d)
exec 3< <(exec kernseal serve --listen 127.0.0.1:0 --state "$work/state")
server=$!
trap 'kill $server 2>/dev/null && wait $server; rm -rf "$work"' EXIT
read -r _ _ address <&3 || { echo "demo: the server did not start" >&2 && exit 1; }

step kernseal eval vector_add $honest --server "$address" --receipt "$work/receipt.json"
code=0
step kernseal eval vector_add $cheat --server "$address" || code=$?
[ $code -eq 1 ] || { echo "demo: the cheat was not refused" >&2 && exit 1; }
step kernseal key --server "$address" >"$work/key.pem"
step kernseal verify "$work/receipt.json" --key "$work/key.pem" --source $honest
