# shellcheck shell=bash disable=SC2034
# Idempotent installation functions, sourced by scripts/setup.sh and .ci/run. They write only to standard error.

# ulpscope searches here by default. A relative XDG_DATA_HOME is invalid, and is ignored.
DATA_DIRECTORY=$HOME/.local/share/ulpscope
[[ ${XDG_DATA_HOME:-} != /* ]] || DATA_DIRECTORY=$XDG_DATA_HOME/ulpscope
CUDA_13_WHEELS=(nvidia-{cuda-nvrtc,cuda-runtime,nvvm,cuda-nvcc,cuda-crt,cuda-cccl}'==13.0.*' nvidia-cuda-nvdisasm)

has_commands() {
    local name
    for name in "$@"; do command -v "$name" >/dev/null || return 1; done
}

install_packages() {
    local sudo=()
    [ "$(id -u)" = 0 ] || sudo=(sudo)
    if ! has_commands apt-get "${sudo[@]}"; then
        echo "error: install the equivalents of these Debian packages, and run this again: $*" >&2
        exit 1
    fi
    echo "Installing $*" >&2
    "${sudo[@]}" apt-get update -qq >&2
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$@" >/dev/null
}

# Usage: install_wheels DIRECTORY REQUIREMENT...
# DIRECTORY/.requirements lists what is installed. A different list replaces the installed wheels.
install_wheels() {
    local directory=$1
    shift
    [ "$(cat "$directory/.requirements" 2>/dev/null)" != "$*" ] || return 0
    python3 -m pip --version >/dev/null 2>&1 || install_packages python3-pip
    echo "Installing $* in $directory" >&2
    PIP_ROOT_USER_ACTION=ignore python3 -m pip install -q --upgrade --target "$directory" "$@" >&2
    echo "$*" >"$directory/.requirements"
}
