#!/usr/bin/env bash
# Runs a command with another MPI than the system's, installed from conda-forge on first use.
#
#     scripts/with-mpi.sh mpich cargo test --features mpi
set -euo pipefail

case "${2:+$1}" in
openmpi5) package="openmpi=5" ;;
mpich) package="mpich=4" ;;
*) echo "usage: scripts/with-mpi.sh openmpi5|mpich COMMAND..." >&2 && exit 2 ;;
esac
home=$(cd "$(dirname "$0")/.." && pwd)/target/$1
prefix=$home/prefix
shift

if [[ ! -x $prefix/bin/mpirun ]]; then
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$package" >&2
fi

export PATH=$prefix/bin:$PATH MPICC=$prefix/bin/mpicc OMPI_CC=gcc MPICH_CC=gcc
# Cargo does not notice a change of MPICC, so each MPI has a target directory of its own.
export CARGO_TARGET_DIR=$home
# Without an rpath the program would load the system's library of the same name.
export RUSTFLAGS="${RUSTFLAGS:-} -C link-arg=-Wl,-rpath,$prefix/lib"
exec "$@"
