#!/usr/bin/env bash
# Times armi beside its baselines. docs/benchmarks.md describes the method.
set -euo pipefail

usage() {
    cat <<'END'
usage: scripts/bench.sh [OPTION]... [FAMILY[/KERNEL]]...

Runs the named kernels, or all. The start of a kernel's name is enough.
The family `peers` runs only when named, because it needs further crates.
The families `scalapack` and `scalapack-blas` need libscalapack-openmpi-dev and libopenblas-serial-dev.

  --mode MODE    mpi, threads or tcp; may be repeated (default: all three, or mpi with --ranks)
  --ranks N      run on N ranks, not 2. Only the families `links`, `calls` and `sort` can; the last two are the default
  --launcher CMD start the ranks with `CMD -n N`, such as "srun --mpi=pmix", and not with mpirun
  --scale X      multiply the amount of work (default: 1)
  --pairs N      time each side N times (default: 7)
  --json FILE    append each result to FILE, as a line of JSON
  --without-faer run the family `scalapack` on the default kernels for dense matrices
  --sweeps       show the time of every candidate in a sweep
  --list         name the kernels
  --build-only   build, and run nothing
  --no-build     run what is already built
END
}

refuse() {
    echo "bench.sh: $1" >&2
    exit 2
}

root=$(cd "$(dirname "$0")/.." && pwd)
sources=$root/benches/src/bin
programs=${CARGO_TARGET_DIR:-$root/target}/release

modes=() names=() passed=() launcher=() ranks= build=yes with_faer="matrices|solve|scalapack" action=run
while (($#)); do
    case $1 in
    --mode | --scale | --pairs | --json)
        (($# > 1)) || refuse "$1 needs a value"
        if [[ $1 != --mode ]]; then
            passed+=("$1" "$2")
        elif [[ $2 =~ ^(mpi|threads|tcp)$ ]]; then
            modes+=("$2")
        else
            refuse "--mode is mpi, threads or tcp, not '$2'"
        fi
        shift
        ;;
    --ranks)
        [[ ${2:-} =~ ^[1-9][0-9]*$ ]] || refuse "--ranks needs a number from 1 on, not '${2:-}'"
        ranks=$2
        shift
        ;;
    --launcher)
        [[ -n ${2:-} ]] || refuse "$1 needs a value"
        read -ra launcher <<<"$2"
        shift
        ;;
    --sweeps) passed+=("$1") ;;
    --without-faer) with_faer="matrices|solve" ;;
    --list) action=list ;;
    --build-only) action=none ;;
    --no-build) build=no ;;
    -h | --help) usage && exit ;;
    -*) refuse "unknown option '$1'; try --help" ;;
    *) names+=("$1") ;;
    esac
    shift
done
if [[ -n $ranks ]]; then
    ((${#modes[@]})) || modes=(mpi)
    ((${#names[@]})) || names=(calls sort)
    for name in "${names[@]}"; do
        [[ $ranks == 2 || ${name%%/*} =~ ^(calls|links|sort)$ ]] || refuse "only calls, links and sort run on $ranks ranks, not '$name'"
    done
fi
((${#modes[@]})) || modes=(mpi threads tcp)
[[ ${#launcher[@]} == 0 || " ${modes[*]} " != *" tcp "* ]] ||
    refuse "the mode tcp needs Open MPI's mpirun: with --launcher, give --mode mpi or --ranks"

# The driver of pdgesv, written to the path given.
link_pdgesv() {
    mpicc -O2 "$sources/scalapack/pdgesv.c" -o "$1" -lscalapack-openmpi -lm
}

scalapack_packages="apt install libscalapack-openmpi-dev libopenblas-serial-dev"
if ((${#names[@]} == 0)); then
    left_out=peers
    if ! link_pdgesv /dev/null 2>/dev/null; then
        echo "bench.sh: leaving out the comparison with ScaLAPACK: $scalapack_packages" >&2
        left_out+='|scalapack.*'
    fi
    mapfile -t names < <(basename -a "$sources"/* | grep -vxE "$left_out")
fi

mapfile -t families < <(printf '%s\n' "${names[@]%%/*}" | awk '!seen[$0]++')
for family in "${families[@]}"; do
    [[ -f $sources/$family/main.rs ]] ||
        refuse "no family '$family', only $(basename -a "$sources"/* | xargs)"
done
((${#launcher[@]})) || command -v mpirun >/dev/null ||
    refuse "the baselines need Open MPI: apt install libopenmpi-dev openmpi-bin libclang-dev"

# Speed is measured as a user's crate gets it: cargo's default release profile, and no flags.
build_with() {
    env -u RUSTFLAGS -u CARGO_ENCODED_RUSTFLAGS \
        cargo build --release --manifest-path "$root/Cargo.toml" --workspace --no-default-features "$@"
}

if [[ $build == yes ]]; then
    features=mpi
    [[ " ${families[*]} " != *" peers "* ]] || features=mpi,peers
    [[ ! " ${families[*]} " =~ \ ($with_faer)\  ]] || features+=,faer
    [[ " ${families[*]} " != *" parquet "* ]] || features+=,parquet
    programs_wanted=() examples_wanted=()
    for family in "${families[@]}"; do
        [[ $family == scalapack-blas ]] || programs_wanted+=("--bin=$family")
        [[ $family != serve ]] || programs_wanted+=(--bin=armi-serve)
        if [[ -f $sources/$family/examples ]]; then
            mapfile -t examples <"$sources/$family/examples"
            examples_wanted+=("${examples[@]/#/--example=}")
        fi
    done
    ((${#programs_wanted[@]} == 0)) || build_with --features $features "${programs_wanted[@]}" "${examples_wanted[@]}"
    if [[ " ${families[*]}" == *" scalapack"* ]]; then
        mkdir -p "$programs"
        link_pdgesv "$programs/pdgesv" || refuse "the peer is ScaLAPACK: $scalapack_packages"
    fi
    # A build of its own, because BLAS would replace the kernels of every program in it.
    if [[ " ${families[*]} " == *" scalapack-blas "* ]]; then
        build_with --features blas --bin scalapack-blas
    fi
fi

run_family() {
    local family=$1 mode=$2 name kernels=() launch=(mpirun --bind-to core)
    for name in "${names[@]}"; do
        case $name in
        "$family") kernels+=("") ;;
        "$family"/*) kernels+=("${name#*/}") ;;
        esac
    done
    [[ -z $ranks ]] || launch=(mpirun --oversubscribe --bind-to core:overload-allowed)
    ((EUID)) || launch+=(--allow-run-as-root)
    [[ $mode != tcp ]] || launch+=(--mca pml ob1 --mca btl self,tcp --mca btl_tcp_if_include lo)
    ((${#launcher[@]} == 0)) || launch=("${launcher[@]}")
    "${launch[@]}" -n "${ranks:-2}" "$programs/$family" --mode "$mode" "${passed[@]}" "${kernels[@]}"
}

case $action in
list) for family in "${families[@]}"; do "$programs/$family" --list; done ;;
run)
    printf '%-30s %-8s %6s  %-11s %-13s %s\n' kernel mode ratio spread target 'median times'
    for mode in "${modes[@]}"; do
        for family in "${families[@]}"; do run_family "$family" "$mode"; done
    done
    ;;
esac
