#!/usr/bin/env bash
# Submits the batch script of docs/running.md to a real Slurm: with pmix and Open MPI, and with pmi2
# and MPICH. Needs root, Debian, the system's Open MPI, and micromamba for MPICH.
#
#     scripts/slurm.sh [pmix|pmi2]...
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

# A job that hangs would last for the script's ten minutes.
patience=40

# Prints the path of the program that has the scenarios. The arguments choose the MPI.
build() {
    "$@" cargo build --locked --manifest-path "$root/Cargo.toml" --workspace --no-default-features --features mpi \
        --test scenarios --message-format=json-render-diagnostics | sed -n 's/.*"executable":"\([^"]*\)".*/\1/p'
}

if [[ ${1:-} != --inside ]]; then
    (($#)) || set -- pmix pmi2
    for interface; do
        case $interface in
        pmix) program=$(build) ;;
        pmi2) program=$(build "$root/scripts/with-mpi.sh" mpich) ;;
        *) echo "usage: scripts/slurm.sh [pmix|pmi2]..." >&2 && exit 2 ;;
        esac
        "$root/scripts/slurm-cluster.sh" "$root/scripts/slurm.sh" --inside "$interface" "$program" || status=1
    done
    exit "${status:-0}"
fi

interface=$2
export PROGRAM=$3
mkdir -p /run/job/target/release && cd /run/job

# The ranks outnumber the cores, and the nodes have no network but TCP.
export OMPI_MCA_mpi_yield_when_idle=1 MPIR_CVAR_ENABLE_HEAVY_YIELD=1
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader,tcp OMPI_MCA_btl_tcp_if_include=wire
export MPIR_CVAR_CH4_NETMOD=ofi FI_PROVIDER=tcp FI_TCP_IFACE=wire

sed -n '/^## Slurm/,/^## /p' "$root/docs/running.md" | sed -n '/^```bash/,/^```$/{/^```/!p}' >manual.sh
grep -q '^srun --mpi=pmix ' manual.sh || { echo "docs/running.md has no script for Slurm" >&2 && exit 1; }
sed -i "s/--mpi=pmix/--mpi=$interface/" manual.sh
sed 's/ --kill-on-bad-exit//' manual.sh >lenient.sh

# Stands where the script expects the program. The last rank first runs the command in LAST_RANK.
cat >target/release/program <<'PROGRAM'
#!/bin/bash
((SLURM_PROCID < SLURM_NTASKS - 1)) || eval "${LAST_RANK:-}"
exec "$PROGRAM"
PROGRAM
chmod +x target/release/program

failures=0

# Judges the job that has just ended with $status: `verdict NAME succeeds|fails TEXT_IN_ITS_OUTPUT`.
verdict() {
    local outcome=fails
    [[ $status != 0 ]] || outcome=succeeds
    [[ $status != hung ]] || outcome="is still running"
    if [[ $outcome == "$2" ]] && grep -qaE "$3" output; then
        echo "ok      $interface: $1 ($((SECONDS - began)) s)"
    else
        echo "FAILED  $interface: $1: after $((SECONDS - began)) s it $outcome ($status). Expected: it $2, and prints '$3'"
        cat output
        failures=$((failures + 1))
    fi
}

# Submits a script with the options that follow it, and waits for the job's end. Its tasks get the signal
# in STOP_WITH once they have said that they are catching it.
submit() {
    local job signal=${STOP_WITH:-}
    began=$SECONDS status=hung
    : >output
    job=$(sbatch --parsable --nodes=2 --ntasks-per-node=2 --output=output "${@:2}" "$1")
    while ((SECONDS - began < patience)); do
        if [[ -n $signal ]] && grep -qa catching output; then
            scancel --signal="$signal" "$job"
            signal=
        fi
        if [[ $(scontrol show job "$job") =~ JobState=(COMPLETED|FAILED).*\ ExitCode=([0-9]+):([0-9]+) ]]; then
            status=$((BASH_REMATCH[2] + BASH_REMATCH[3]))
            return
        fi
        sleep 0.2
    done
    scancel --signal=KILL --full "$job"
}

SCENARIO=census submit manual.sh
verdict "a location in each process" succeeds "^4 locations in 4 processes on 2 nodes"
SCENARIO=census submit manual.sh --ntasks-per-node=1 --cpus-per-task=3
verdict "threads in each process" succeeds "^6 locations in 2 processes on 2 nodes"
SCENARIO=stop STOP_WITH=TERM submit manual.sh
verdict "SIGTERM stops all ranks at one step" succeeds "^4 ranks stopped together"

# These jobs end without --kill-on-bad-exit too.
for script in manual.sh lenient.sh; do
    SCENARIO=error submit $script
    verdict "$script: a rank returns an error" fails "rank 3: out of cheese"
    SCENARIO=panic submit $script
    verdict "$script: a rank panics" fails "out of cheese"
    SCENARIO=exit submit $script
    verdict "$script: a rank exits with 0 in a run" fails "exited in the middle of a run|STEP .* CANCELLED"
    SCENARIO="error after a run" submit $script
    verdict "$script: a rank fails after a run" fails "out of cheese"
    SCENARIO="error between runs" submit $script
    verdict "$script: a rank fails between runs" fails "out of cheese"
    SCENARIO="exit between runs" submit $script
    verdict "$script: a rank exits with 0 between runs" fails "has come to its end"
done

SCENARIO=crash submit manual.sh
verdict "a rank aborts" fails "task 3: Aborted"
SCENARIO=traffic ROUNDS=1000000000000 LAST_RANK='(sleep 3 && kill -9 $$) &' submit manual.sh
verdict "a rank is killed" fails "task 3: Killed"
SCENARIO=census LAST_RANK='export ARMI_BUFFER=big' submit manual.sh
verdict "a rank fails before MPI starts" fails "ARMI_BUFFER"

# Without that flag, the others can only notice that such a rank is silent.
SCENARIO=crash ARMI_HEARTBEAT=3 submit lenient.sh
verdict "lenient.sh: a rank aborts, under a heartbeat" fails "task 3: Aborted"
SCENARIO=census LAST_RANK='export ARMI_BUFFER=big' ARMI_STARTUP=3 submit lenient.sh
verdict "lenient.sh: a rank fails before MPI starts, under a time limit" fails "ARMI_BUFFER"

sed "s/--mpi=$interface/--mpi=none/" manual.sh >without-mpi.sh
SCENARIO=census submit without-mpi.sh
verdict "srun without MPI is refused" fails "but MPI sees 1|direct launched"

# Types a line at the shell of a step with three tasks.
type_at_shell() {
    began=$SECONDS status=0
    printf '%s\n' "$1; exit" | SCENARIO=census ARMI_THREADS=2 timeout $patience \
        script --quiet --return --command "srun --mpi=$interface --ntasks=3 --pty bash --norc" /dev/null >output || status=$?
}

type_at_shell '$PROGRAM'
verdict "a command at the shell of srun --pty runs alone" succeeds "2 locations in 1 processes"
type_at_shell "srun --overlap --mpi=$interface target/release/program"
verdict "srun at that shell starts a job" succeeds "6 locations in 3 processes"

((failures == 0))
