#!/usr/bin/env bash
# Usage: scripts/setup.sh [COMMAND...]
# Installs whatever is missing of the system packages and NVIDIA's compiler wheels, and then runs COMMAND.
set -euo pipefail
# shellcheck source=scripts/install.sh
source "$(dirname "$0")/install.sh"

packages=()
has_commands g++ make || packages+=(build-essential)
has_commands m4 || packages+=(m4)
[ ${#packages[@]} = 0 ] || install_packages "${packages[@]}"

# The same choice as in src/gpu/toolkit.rs: CUDA 13 needs driver 580 and sm_75.
driver_version=$(nvidia-smi 2>/dev/null | sed -n 's/.*CUDA Version: *\([0-9]*\.[0-9]*\).*/\1/p' || true)
capability=$(nvidia-smi --id=0 --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | tr -d . || true)
if [[ $driver_version = 12.* || -n $driver_version && $capability =~ ^[0-9]+$ && $capability -lt 75 ]]; then
    # A driver rejects PTX from a toolkit with a later minor version.
    limit=${driver_version%.*}.$((${driver_version#*.} + 1))
    install_wheels "$DATA_DIRECTORY/cuda-12" nvidia-cuda-{nvrtc,runtime,nvcc}-cu12"<$limit" nvidia-cuda-nvdisasm
else
    install_wheels "$DATA_DIRECTORY/cuda-13" "${CUDA_13_WHEELS[@]}"
fi

[ $# = 0 ] || exec "$@"
