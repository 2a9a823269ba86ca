#!/bin/sh
# Cargo's rustc wrapper. It lets queries such as `rustc -vV` through, because cargo would cache their failure.
case "$*" in *--emit=*)
    command -v m4 >/dev/null || { echo "error: building GMP needs m4; run scripts/setup.sh, or install m4" >&2 && exit 1; }
esac
exec "$@"
