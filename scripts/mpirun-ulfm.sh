#!/usr/bin/env bash
# An mpirun under which a job survives the death of a process. It installs Open MPI 5 on first use.
set -euo pipefail

usage() {
    cat <<'END'
usage: scripts/mpirun-ulfm.sh -n RANKS --example NAME [ARGUMENT]...
       scripts/mpirun-ulfm.sh [MPIRUN-OPTION]... PROGRAM [ARGUMENT]...

The first form builds the example. A PROGRAM must have been built for Open MPI 4 or 5, as by
    scripts/with-mpi.sh openmpi5 cargo build --release --features mpi
The exit status is 0 even if every rank was killed.
END
}

case ${1:-} in
"") usage >&2 && exit 2 ;;
-h | --help) usage && exit ;;
esac

root=$(cd "$(dirname "$0")/.." && pwd)
with_mpi=("$root/scripts/with-mpi.sh" openmpi5)
if [[ ${3:-} == --example ]]; then
    (($# > 3)) || { usage >&2 && exit 2; }
    "${with_mpi[@]}" cargo build --release --manifest-path "$root/Cargo.toml" \
        --package armi-examples --features mpi --example "$4"
    set -- "$1" "$2" "$root/target/openmpi5/release/examples/$4" "${@:5}"
fi

# Without async_mpi_finalize, survivors can wait in MPI_Finalize for the dead.
flags=(--with-ft ulfm --mca async_mpi_finalize 1 --mca pml ob1 --map-by :OVERSUBSCRIBE)
((EUID)) || flags+=(--allow-run-as-root)
# Open MPI 4 and 5 have one ABI, so a program built for the system's runs on this library.
flags+=(-x "LD_LIBRARY_PATH=$root/target/openmpi5/prefix/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}")
# Over TCP, Open MPI can spin for ever on a direct transfer from a process that has died.
flags+=(--mca btl_tcp_flags send,inplace)
# UCX's windows do not bear deaths, and say so at length.
export OMPI_MCA_osc=${OMPI_MCA_osc:-^ucx}
# Across nodes, add tcp.
export OMPI_MCA_btl=${OMPI_MCA_btl:-self,sm}
export ARMI_RESILIENT=${ARMI_RESILIENT:-1}
exec "${with_mpi[@]}" mpirun "${flags[@]}" "$@"
