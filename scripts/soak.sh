#!/usr/bin/env bash
# Runs the random programs for MINUTES (default 30) on threads and under MPI in mixed mode, oversubscribed.
# Fails on a hang, a wrong answer or memory that grows. docs/contributing.md describes it.
set -euo pipefail
cd "$(dirname "$0")/.."

if (($# > 1)) || [[ ! ${1:-30} =~ ^[0-9]*\.?[0-9]+$ ]]; then
    echo "usage: scripts/soak.sh [MINUTES]" >&2
    exit 2
fi
exec cargo test --locked --quiet --release --workspace --features mpi --test soak -- "${1:-30}"
