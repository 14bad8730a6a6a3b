#!/usr/bin/env bash
# Follows the steps of docs/running.md for a cluster that has no libclang and gives no root: builds a
# new project with MPI, and runs it under mpirun. Needs an MPI, gcc, pip, and user namespaces, in which
# the system's LLVM is hidden and the steps run without root's rights.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

fail() {
    echo "no-libclang.sh: $1" >&2
    exit 1
}

hide_llvm() {
    local path
    shopt -s nullglob
    for path in /usr/{,local/}{lib,lib64,lib/*-linux-gnu,include,bin}/{llvm,clang,libclang}*; do
        if [[ -d $path ]]; then
            mount -t tmpfs tmpfs "$path"
        elif [[ -f $path ]]; then
            mount --bind /dev/null "$path"
        fi
    done
}

new_project() {
    cargo new --quiet --vcs none --name program "$scratch/program"
    cd "$scratch/program"
    echo "armi = { path = \"$root/armi\" }" >>Cargo.toml
    cp "$root/Cargo.lock" .
    cat >src/main.rs <<'PROGRAM'
fn main() -> armi::Result<()> {
    armi::run(|world| {
        let mut processes = world.all_gather(std::process::id())?;
        processes.dedup();
        world.println_once(format_args!("{} processes", processes.len()))
    })
}
PROGRAM
}

follow_manual() {
    unset LIBCLANG_PATH BINDGEN_EXTRA_CLANG_ARGS CLANG_PATH
    export CARGO_TARGET_DIR=$scratch/target CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_DEBUG=false
    new_project

    if cargo build --features armi/mpi 2>"$scratch/log"; then
        fail "the build has found a libclang of the system, so this test would show nothing"
    fi
    grep -q 'Unable to find libclang' "$scratch/log" || { cat "$scratch/log" && fail "the build fails for another reason"; }

    # The steps as they stand, but with a home folder of their own, and without the time of optimising.
    sed -n '/^### Without libclang/,/^##/p' "$root/docs/running.md" | sed -n '/^```sh/,/^```$/{/^```/!p}' |
        sed -e "s|\$HOME|$scratch|g" -e 's/ --release//' >"$scratch/steps.sh"
    grep -q '^cargo build' "$scratch/steps.sh" || fail "docs/running.md has no steps for a build without libclang"
    bash -eu "$scratch/steps.sh"
}

case "$*" in
"")
    scratch=$(mktemp -d)
    export scratch
    trap 'rm -rf "$scratch"' EXIT
    unshare --map-root-user --mount "$0" --hide
    # Outside, and without the variables: the program itself needs no libclang.
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
    rm -r "$scratch/libclang"
    printed=$(timeout 60 mpirun -n 2 "$scratch/target/debug/program")
    [[ $printed == "2 processes" ]] || fail "the program has printed '$printed'"
    echo "built without the system's libclang, and ran on 2 processes"
    ;;
--hide)
    hide_llvm
    exec unshare --map-user=1000 --map-group=1000 "$0" --follow
    ;;
--follow) follow_manual ;;
*) echo "usage: scripts/no-libclang.sh" >&2 && exit 2 ;;
esac
