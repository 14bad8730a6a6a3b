#!/usr/bin/env bash
# Runs the tests, those under mpirun included. docs/contributing.md describes them.
set -euo pipefail
cd "$(dirname "$0")/.."

usage() {
    cat <<'USAGE'
usage: scripts/test.sh [--full [PART]...]

Without arguments, runs the quick tests, but for those of Parquet and zstd, which take minutes to build.
--full runs all of these parts, or the ones named:
  quick          all quick tests
  slow           the tests marked #[ignore], in a release build
  python         ruff on all Python, and mypy on the Python that is not a test
  serve          the Python client, against real servers under mpirun
  soak           100 clients on one server for ten minutes
  faer           linear algebra on faer's kernels, and on OpenBLAS
  valgrind       the conformance cases on real threads, under memcheck
  loom           the rings under loom
  two-nodes      the conformance suite across two network namespaces (needs root)
  openmpi5       the conformance suite on Open MPI 5, also across two nodes (needs micromamba)
  kills          processes that are killed or stopped, on Open MPI 5 (needs micromamba)
  many-kills     68 more runs of the example `resilient` with such kills (needs micromamba)
  random-kills   300 jobs that get SIGKILL from outside at a random moment (needs micromamba)
  mpich          the conformance suite on MPICH (needs micromamba)
  nfs            files, checkpoints and the task log on NFS, in an emulated machine (needs Debian)
  slurm          the manual's batch script on a real Slurm (needs root, Debian and micromamba)
  perfetto       traces of the examples load in Perfetto's trace processor (needs micromamba)
  installs       a new project that sorts, from `cargo package` and from a git URL
  no-libclang    the manual's build with MPI, with the system's libclang hidden (needs pip)
  compat         the release's examples and manual build, and the files that it stored open
  released       the release's integration tests pass, and cargo-semver-checks finds no break
  released-slow  the release's slow tests pass
  oldest         a build with the oldest Rust that is stated (needs micromamba)
USAGE
}

not_run=()

# In CI, tests that cannot run are a failure.
skip() {
    echo "not run: $1" >&2
    [[ -z ${CI:-} ]] || exit 1
    not_run+=("$1")
}

# Runs a command as root, if that takes no password.
as_root() {
    if ((EUID == 0)); then "$@"; else sudo -n "$@"; fi
}

have_mpi() {
    command -v mpicc >/dev/null && command -v mpirun >/dev/null &&
        { [[ -n ${LIBCLANG_PATH:-} ]] || PATH=$PATH:/sbin ldconfig -p | grep libclang >/dev/null; }
}

install_packages() {
    command -v apt-get >/dev/null && as_root true 2>/dev/null && as_root apt-get update -q &&
        as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends "$@"
}

# Passes on the output of tests, and fails if none ran: a filter that matches no test would pass.
some_passed() {
    awk '{ print; fflush() } /^test result: ok. [1-9]/ { ran = 1 } END { exit !ran }'
}

plain=(cargo test --locked --workspace --no-fail-fast --no-default-features)
optimised=(cargo test --locked --workspace --no-fail-fast --release)
conformance=("${plain[@]}" --features mpi --test conformance -- mpirun)

# All parts that test the whole workspace take these, so that they share one build.
formats=(--features pcontainers/ndarray,parquet,zstd,serve)

quick() {
    "${plain[@]}" "${features[@]}" "${formats[@]}"
}

slow() {
    "${optimised[@]}" "${features[@]}" "${formats[@]}" --lib --tests -- --ignored --skip real_kills
}

tools=${BENCH_VENV:-${CARGO_TARGET_DIR:-target}/python}

have_python() {
    [[ -x $tools/bin/pip ]] || python3 -m venv "$tools" || { install_packages python3-venv && python3 -m venv "$tools"; } ||
        { skip "$1, which need Python with venv" && false; }
}

# The arguments go to pytest.
client_tests() {
    have_python "the tests of servers" || return 0
    if ((${#features[@]} == 0)) || ! { type -P curl openssl >/dev/null || install_packages curl openssl; }; then
        skip "the tests of servers, which need MPI, curl and openssl"
        return
    fi
    "$tools/bin/pip" install --quiet --disable-pip-version-check ./serve/python pytest pyarrow pandas scipy pillow
    cargo build --locked --workspace --no-default-features "${features[@]}" "${formats[@]}" \
        --bin armi-serve --example faulty_server --example segment
    SERVE_PROGRAMS=$(cd "${CARGO_TARGET_DIR:-target}/debug" && pwd) "$tools/bin/pytest" -p no:cacheprovider "$@"
}

serve() {
    client_tests serve/python/tests --ignore serve/python/tests/test_soak.py
}

soak() {
    client_tests serve/python/tests/test_soak.py -s
}

python() {
    local all typed
    have_python "ruff and mypy" || return 0
    # Fixed versions, so that a new rule does not fail an old commit.
    "$tools/bin/pip" install --quiet --disable-pip-version-check ruff==0.17.8 mypy==2.5.0
    mapfile -t all < <(git ls-files --cached --others --exclude-standard '*.py')
    mapfile -t typed < <(printf '%s\n' "${all[@]}" | grep -v '\(^\|/\)tests/')
    "$tools/bin/ruff" check --no-cache "${all[@]}"
    "$tools/bin/ruff" format --no-cache --check "${all[@]}"
    # Without the peers' own types, so that the verdict is the same whichever of them are installed.
    "$tools/bin/mypy" --cache-dir /dev/null --no-site-packages --ignore-missing-imports --explicit-package-bases \
        --disallow-untyped-defs "${typed[@]}"
    # The README's chart must show the current figures.
    "$tools/bin/python" scripts/chart.py | diff - docs/img/speed.svg
}

faer() {
    "${optimised[@]}" "${features[@]}" "${formats[@]}" --features palgorithms/faer --lib --test algorithms -- linalg:: solve:: | some_passed
    if PATH=$PATH:/sbin ldconfig -p | grep 'libopenblas.so ' >/dev/null || install_packages libopenblas-serial-dev; then
        "${optimised[@]}" "${features[@]}" "${formats[@]}" --features palgorithms/blas --lib -- linalg:: | some_passed
    else
        skip "the tests with the feature blas, which need libopenblas-serial-dev"
    fi
}

valgrind() {
    if ((${#features[@]} == 0)) || ! { type -P valgrind >/dev/null || install_packages valgrind; }; then
        skip "the tests under valgrind, which need it and a build with MPI"
        return
    fi
    # Without a launcher, what would be a process of a job under mpirun runs all the cases on threads.
    local memcheck="valgrind --quiet --fair-sched=yes --error-exitcode=1 --leak-check=full --show-leak-kinds=definite --errors-for-leak-kinds=definite"
    TEST_JOB_LOCATIONS=3 ARMI_THREADS=3 "${plain[@]}" --features mpi --test conformance \
        --config "target.'cfg(unix)'.runner = '$memcheck'" -- under_mpirun::shared_memory --exact --nocapture |
        grep 'finished its cases'
}

loom() {
    if ((${#features[@]} == 0)); then
        skip "the loom tests, because the rings are part of the MPI transport"
        return
    fi
    RUSTFLAGS="--cfg loom" cargo test --locked --package armi --features mpi --lib --target-dir target/loom loom |
        some_passed
}

# The arguments are a command that chooses the MPI.
two-nodes() {
    if ((EUID != 0)); then
        skip "the tests across two nodes, because only root can make network namespaces"
    elif ((${#features[@]} == 0)) || ! { command -v ip >/dev/null || install_packages iproute2; }; then
        skip "the tests across two nodes, which need Open MPI and iproute2"
    else
        # The namespaces have no network, so anything to be fetched or built comes first.
        "$@" "${conformance[@]}" --list >/dev/null
        "$@" scripts/two-nodes.sh "${conformance[@]}"
    fi
}

have_micromamba() {
    command -v micromamba >/dev/null || { skip "the tests on $1, which is installed by micromamba" && false; }
}

openmpi5() {
    have_micromamba "Open MPI 5" || return 0
    scripts/with-mpi.sh openmpi5 "${conformance[@]}"
    two-nodes scripts/with-mpi.sh openmpi5
}

# The arguments choose among the tests that start scripts/mpirun-ulfm.sh.
real_kills() {
    have_micromamba "Open MPI 5" || return 0
    # A build for the system's Open MPI runs on 5's library, so only another MPI costs a second one.
    local build=()
    ((${#features[@]})) && mpicc --showme:version >/dev/null 2>&1 || build=(scripts/with-mpi.sh openmpi5)
    "${build[@]}" "${plain[@]}" --features mpi "${formats[@]}" --tests -- --ignored "$@" |
        some_passed
}

kills() {
    real_kills real_kills --skip many_runs
}

many-kills() {
    real_kills real_kills::many_runs
}

random-kills() {
    real_kills random_kills::
}

nfs() {
    if command -v apt-get >/dev/null; then
        scripts/nfs.sh --release "${features[@]}"
    else
        skip "the tests on NFS, which need Debian's packages"
    fi
}

slurm() {
    if ((EUID != 0 || ${#features[@]} == 0)) || ! command -v apt-get >/dev/null; then
        skip "the tests on Slurm, which need root, Debian's packages and Open MPI"
    elif have_micromamba MPICH; then
        scripts/slurm.sh
    fi
}

mpich() {
    have_micromamba MPICH || return 0
    scripts/with-mpi.sh mpich "${conformance[@]}"
}

perfetto() {
    have_micromamba "Perfetto" || return 0
    scripts/perfetto.sh "${features[@]}"
}

installs() {
    if ((${#features[@]} == 0)); then scripts/installs.sh --without-mpi; else scripts/installs.sh; fi
}

no-libclang() {
    if ((${#features[@]})); then scripts/no-libclang.sh; else skip "the build without libclang, which needs MPI"; fi
}

# Runs these checks of scripts/compat.sh.
against_release() {
    if ((${#features[@]})); then scripts/compat.sh "$@"; else skip "the checks against the release, which need MPI"; fi
}

compat() {
    against_release programs stored
}

released() {
    against_release tests semver
}

released-slow() {
    against_release slow
}

oldest() {
    have_micromamba "the oldest Rust" || return 0
    scripts/oldest-rust.sh --features palgorithms/faer "${features[@]}" "${formats[@]}"
}

all_parts=(quick slow python serve soak faer valgrind loom two-nodes openmpi5 kills many-kills random-kills mpich
    nfs slurm perfetto installs no-libclang compat released released-slow oldest)
case "$#:${1:-}" in
0:) parts=(quick) formats=() ;;
1:--full) parts=("${all_parts[@]}") ;;
*:--full) parts=("${@:2}") ;;
1:--help | 1:-h) usage && exit 0 ;;
*) usage >&2 && exit 2 ;;
esac
for part in "${parts[@]}"; do
    [[ " ${all_parts[*]} " == *" $part "* ]] || { echo "no part is called '$part'" >&2 && usage >&2 && exit 2; }
done

if [[ -z ${REFERENCE_DATA:-} && -d ../shared/data ]]; then
    REFERENCE_DATA=$(cd ../shared/data && pwd)
    export REFERENCE_DATA
fi

mpi_packages=(libopenmpi-dev openmpi-bin libclang-dev)
if have_mpi || install_packages "${mpi_packages[@]}"; then
    features=(--features mpi)
else
    features=()
    skip "the MPI tests. Install an MPI and libclang; on Debian: apt-get install ${mpi_packages[*]}"
fi

for part in "${parts[@]}"; do
    echo "== $part"
    "$part"
done

for tests in "${not_run[@]}"; do
    echo "not run: $tests" >&2
done
