#!/usr/bin/env bash
# Installs what is missing for one purpose: build, test, lint, wheel or fuzz. System packages come from apt, on Debian 12 or
# Ubuntu 24.04. All else goes into .deps/.
set -euo pipefail
cd "$(dirname "$0")/.."

install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "setup: there is no apt here, so install the equivalents of these yourself: $*" >&2
    return
  fi
  local missing=() sudo=()
  for package in "$@"; do
    dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  [ "$(id -u)" -eq 0 ] || sudo=(sudo)
  echo "setup: installing ${missing[*]}"
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# The first package if this system has it, and otherwise the second.
if_offered() { apt-cache show "$1" >/dev/null 2>&1 && echo "$1" || echo "${2-}"; }

pip_install() {
  install_packages python3-venv ca-certificates
  [ -x .deps/venv/bin/pip ] || "$(PATH=/usr/bin:$PATH command -v python3)" -m venv .deps/venv
  .deps/venv/bin/pip install --quiet --disable-pip-version-check "$@"
}

install_requirements() {
  cmp -s scripts/requirements.txt .deps/requirements.txt && return
  echo "setup: installing scripts/requirements.txt"
  pip_install -r scripts/requirements.txt
  cp scripts/requirements.txt .deps/requirements.txt
}

# The peers that the tests run against.
install_for_tests() {
  install_packages git openssl openssh-client postgresql docker-compose systemd fonts-dejavu-core $(if_offered chromium-headless-shell)
  install_requirements
  [ -d .deps/verl ] || pip_install --no-deps --no-compile --target .deps/verl verl==0.9.1
  if [ ! -d .deps/cosign ] && command -v micromamba >/dev/null; then
    micromamba create -q -y -p "$PWD/.deps/cosign" -c conda-forge cosign=3.0.4 >/dev/null
  fi
  scripts/setup-triton.sh
}

# NVIDIA's wheels share one folder, which pip merges only when it installs them together.
install_cuda() {
  local home
  home=$(scripts/find-cuda.sh || true)
  [[ "$home" != "$PWD/.deps/"* || -x "$home/bin/nvcc" ]] || home=
  [ -z "$home" ] || return 0
  echo "setup: there is no CUDA 13 toolkit; installing NVIDIA's wheels in .deps/cuda"
  rm -rf .deps/cuda .deps/cuda.part
  pip_install --no-deps --target .deps/cuda.part -r scripts/wheel/cuda.txt
  mv .deps/cuda.part .deps/cuda
}

install_packages g++ binutils cmake ninja-build pkgconf ccache mold bubblewrap libgrpc++-dev libprotobuf-dev \
  protobuf-compiler protobuf-compiler-grpc libabsl-dev libssl-dev libsqlite3-dev libseccomp-dev libcli11-dev \
  libtomlplusplus-dev tao-pegtl-dev nlohmann-json3-dev libboost-context-dev libboost-math-dev libgtest-dev \
  libgmock-dev librapidcheck-dev libpq-dev prometheus-cpp-dev libcpp-httplib-dev libkainjow-mustache-dev \
  libicu-dev
install_cuda
case "$1" in
  build) ;;
  test) install_for_tests ;;
  lint) install_packages git clang-format-19 "$(if_offered clang-tidy-22 clang-tidy-19)" && install_requirements ;;
  wheel) install_requirements ;;
  fuzz) install_packages clang-19 libclang-rt-19-dev ;;
  *) echo "usage: $0 build|test|lint|wheel|fuzz" >&2 && exit 2 ;;
esac
