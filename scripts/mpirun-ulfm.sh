#!/usr/bin/env bash
# An mpirun under which a job survives the death of a process. It installs Open MPI 5 on first use.
set -euo pipefail

usage() {
    cat <<'END'
usage: scripts/mpirun-ulfm.sh -n RANKS --example NAME [ARGUMENT]...
       scripts/mpirun-ulfm.sh [MPIRUN-OPTION]... PROGRAM [ARGUMENT]...

The first form builds the example. A PROGRAM must have been built for Open MPI 4 or 5, as by
    scripts/with-mpi.sh openmpi5 cargo build --release --features mpi

The exit status is that of the first rank that fails, or 128 plus the signal's number if every rank
is killed. A job that has survived its deaths has the status 0.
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

# With fault tolerance on, mpirun's status says little, so each rank records its own. The folder lies
# beside the MPI, which all nodes see.
"${with_mpi[@]}" true
records=$(mktemp -d "$root/target/openmpi5/job.XXXXXX" 2>/dev/null || mktemp -d)
trap 'rm -rf "$records"' EXIT
export PRTE_MCA_odls_base_exec_agent="$root/scripts/record-exit.sh $records"

# Ends mpirun if it is still there a while after a rank has failed, or this script was interrupted or killed.
watch_over() {
    local mpirun=$1
    while [[ ! -e $records/failed && ! -e $records/interrupted ]] && kill -0 $$; do
        kill -0 "$mpirun" || return 0
        sleep 0.5
    done
    for signal in TERM KILL; do
        for _ in {1..10}; do
            kill -0 "$mpirun" || return 0
            sleep 0.5
        done
        kill -"$signal" "$mpirun"
    done
}

# In the background, so that signals can be passed on; it keeps the standard input.
"${with_mpi[@]}" mpirun "${flags[@]}" "$@" <&0 &
mpirun=$!
watch_over $mpirun </dev/null >/dev/null 2>&1 &
stopped_by=
# Ctrl-C reaches mpirun too, and a second signal would make it leave at once.
trap 'stopped_by=INT; true >"$records/interrupted"' INT
for signal in HUP TERM; do
    # shellcheck disable=SC2064
    trap "stopped_by=$signal; kill -TERM $mpirun 2>/dev/null || true" $signal
done
for signal in USR1 USR2; do
    # shellcheck disable=SC2064
    trap "kill -$signal $mpirun 2>/dev/null || true" $signal
done
# A signal interrupts `wait`.
status=0
while kill -0 $mpirun 2>/dev/null; do
    wait $mpirun 2>/dev/null || true
done
wait $mpirun 2>/dev/null || status=$?

shopt -s nullglob
killed=("$records"/killed-*)
if [[ -n $stopped_by ]]; then
    status=$((128 + $(kill -l "$stopped_by")))
elif [[ -s $records/failed ]]; then
    status=$(<"$records/failed")
elif ((status == 0 && ${#killed[@]} > 0)) && [[ ! -e $records/succeeded ]]; then
    first=${killed[0]}
    for record in "${killed[@]}"; do
        [[ ! $record -ot $first ]] || first=$record
    done
    status=$(<"$first")
    echo "Error: no rank has survived: first, rank ${first##*-} was lost to SIG$(kill -l "$status")" >&2
fi
exit "$status"
