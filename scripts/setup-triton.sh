#!/usr/bin/env bash
# Makes .deps/triton, a Python environment with Triton and PyTorch, for the Triton front end and its tests.
# With the argument `newest`, makes .deps/triton-newest, which has the newest pair that is tested.
set -euo pipefail
cd "$(dirname "$0")/.."

home=.deps/triton
# Triton's interpreter, which the tests use, needs a NumPy that turns an array of one element into an integer.
wanted=(torch==2.11.0 triton==3.6.0 numpy==2.3.5)
if [ "${1-}" = newest ]; then
  home=.deps/triton-newest
  wanted=(torch==2.16.0 triton==3.9.0 numpy==2.3.5)
fi
# The importer reads tasks and stored inputs with the first two, and many sources import the third.
wanted+=(pyyaml==6.0.5 safetensors==0.8.0 einops==0.8.2)
wanted+=(tilelang==0.1.16)
[ -x $home/bin/python ] && [ "$(cat $home/installed 2>/dev/null)" = "${wanted[*]}" ] && exit 0

python=$(PATH=/usr/bin:$PATH command -v python3 || true)
if ! "$python" -c 'import ensurepip' 2>/dev/null; then
  sudo=()
  [ "$(id -u)" -eq 0 ] || sudo=(sudo)
  echo "setup: installing python3-venv"
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends python3-venv \
    ca-certificates >/dev/null
  python=/usr/bin/python3
fi

echo "setup: installing ${wanted[*]} in $home (4.6 GB)"
[ -x $home/bin/pip ] || "$python" -m venv $home
pip=("$home/bin/pip" install --quiet --disable-pip-version-check)
"${pip[@]}" uv==0.13.15
# uv is several times faster, but does not read pip's settings, which a mirror or a proxy may need.
$home/bin/uv pip install --quiet --no-cache --system-certs --python $home/bin/python "${wanted[@]}" ||
  "${pip[@]}" --no-compile "${wanted[@]}"
# A confined process cannot write byte code, and would otherwise compile these at every start.
$home/bin/python -I -c 'import torch._refs, torch._dynamo, triton.backends.nvidia.compiler, triton.tools.tensor_descriptor'
echo "${wanted[*]}" >$home/installed
