#!/usr/bin/env bash
# Usage: compile.sh SOURCE OUTPUT [FLAG...]
# Compiles CUDA source to a shared object that the mock driver loads as a cubin, and prints its entries.
# It runs from bin/ of the toolkit that build.sh makes.
# With the single argument --precompile, it precompiles device.h with the same flags.
set -euo pipefail
toolkit=$(cd "$(dirname "$0")/.." && pwd)
compiler=(g++ -std=c++17 -Og -w -fPIC -pipe -ffp-contract=off -fno-strict-aliasing -fno-exceptions -fno-rtti
    -fno-asynchronous-unwind-tables -fvisibility-inlines-hidden -I"$toolkit/precompiled" -I"$toolkit/include"
    -I"$toolkit/cuda")
[ "$1" != --precompile ] || exec "${compiler[@]}" -x c++-header "$toolkit/include/device.h" -o "$toolkit/precompiled/device.h.gch"

source=$1 output=$2
shift 2
unit=$output.ii
trap 'rm -f "$unit" "$unit.so"' EXIT
"${compiler[@]}" "$@" -include device.h -fpch-preprocess -E -x c++ "$source" -o "$unit"
names=$(grep -oP 'extern "C" +__attribute__\(\(used\)\) +void +\K\w+' "$unit" || true)
for name in $names; do
    echo "extern \"C\" void mock_entry_$name(MockRuntime* runtime, void** parameters) {
        using namespace ulpscope_harness; mock_run_thread($name, runtime, parameters); }"
done >>"$unit"

# The key omits line markers, which name temporary directories. The lock keeps two tests from compiling one module.
module=$toolkit/modules/$(grep -v '^# ' "$unit" | sha256sum | cut -c-32)
exec 9>"$module.lock"
flock 9
if [ ! -e "$module" ]; then
    "${compiler[@]}" -shared -s -nostartfiles "$unit" -o "$unit.so"
    cp "$unit.so" "$module.partial"
    mv "$module.partial" "$module"
fi
cp "$module" "$output"
echo "$names"
