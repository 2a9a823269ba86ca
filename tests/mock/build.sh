#!/usr/bin/env bash
# Usage: build.sh DIRECTORY
# Builds the mock driver and NVRTC in the layout of a CUDA toolkit. The directory and its caches of compiled modules
# are kept until the mock's sources or the compiler change.
set -euo pipefail
sources=$(cd "$(dirname "$0")" && pwd)
toolkit=$1
exec 9>"$toolkit.lock"
flock 9

key=$({ g++ --version && cat "$sources"/* && g++ -E -dD -I"$sources/../../cuda" -x c++ "$sources/device.h"; } | sha256sum)
if [ "$(cat "$toolkit/key" 2>/dev/null)" = "$key" ]; then
    find "$toolkit"/{cache,modules,tmp} -mindepth 1 -mtime +7 \( -type f -o -empty \) -delete
    exit
fi

rm -rf "$toolkit"
mkdir -p "$toolkit"/{bin,cache,lib,modules,precompiled,tmp}
ln -s "$sources" "$toolkit/include"
ln -s "$sources/../../cuda" "$toolkit/cuda"
cp "$sources/compile.sh" "$toolkit/bin"
"$toolkit/bin/compile.sh" --precompile
# Fibers switch stacks, which a shadow stack would reject.
g++ -std=c++20 -O1 -shared -fPIC -fcf-protection=none -DMOCK_TOOLKIT="\"$toolkit\"" "$sources"/{driver,scheduler}.cpp \
    -o "$toolkit/lib/libcuda.so"
ln -s libcuda.so "$toolkit/lib/libcuda.so.1"
cp "$toolkit/lib/libcuda.so" "$toolkit/lib/libnvrtc.so.13"
echo "$key" >"$toolkit/key"
