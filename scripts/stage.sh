#!/usr/bin/env bash
# Copies the built product into the new folder ROOT: the programs, their libraries but for glibc's
# and CUDA's, the packs, the licence, and the notices of those libraries.
#
#   scripts/stage.sh ROOT [PROGRAM...]      Each PROGRAM is one of the tests', whose data then comes too.
set -euo pipefail
root=$(realpath -m "$1")
shift
cd "$(dirname "$0")/.."

# These are compiled into the programs, so ldd does not show them.
header_packages=(libcli11-dev tao-pegtl-dev nlohmann-json3-dev libboost-math-dev libkainjow-mustache-dev)

mkdir -p "$root"/{bin,lib,libexec,notices}
for program in bin/kernseal libexec/kernseal-{confine,frontend,recorder,cpu-runner,gpu-runner} "$@"; do
  cp "build/$program" "$root/$program"
done
cp build/lib/libkernseal-*.so "$root/lib"
strip "$root"/{bin,lib,libexec}/*

cp -RL build/share "$root/share"
[ $# -gt 0 ] || rm -rf "$root"/share/test_*
find "$root" \( -name CMakeLists.txt -o -name __pycache__ \) -prune -exec rm -r {} +

# The C++ runtime stays the host's too, since NVIDIA's libraries and the host compiler may need a newer one.
mapfile -t libraries < <(ldd "$root"/{bin,lib,libexec}/* | awk '$2 == "=>" { print $3 }' | sort -u |
  grep -Ev '/lib(c|m|dl|rt|pthread|resolv|stdc\+\+|gcc_s)\.so')
cp -L -t "$root/lib" "${libraries[@]}"

# A package lists a library under /lib or under /usr/lib, whichever way it was found.
packages=$(printf '*/x86_64-linux-gnu/%s\n' "${libraries[@]##*/}" | xargs -d '\n' dpkg-query -S | cut -d: -f1 | sort -u)
for package in $packages "${header_packages[@]}"; do
  cp -L "/usr/share/doc/$package/copyright" "$root/notices/$package.txt"
done
dpkg-query -W -f '${source:Package} ${source:Version}\n' $packages "${header_packages[@]}" | sort -u >"$root/notices/sources.txt"
cp -RL /usr/share/common-licenses "$root/notices"
cp LICENSE NOTICE "$root"
