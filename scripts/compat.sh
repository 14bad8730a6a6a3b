#!/usr/bin/env bash
# Fails if today's libraries break the release. Its sources come from the git history.
set -euo pipefail
cd "$(dirname "$0")/.."

usage() {
    cat <<'END'
usage: scripts/compat.sh CHECK...

  programs  the release's examples build, and its manual's programs run, against today's libraries
  stored    files that the release writes open whole today
  tests     the release's integration tests pass against today's libraries
  slow      so do those that it marks as slow, in a release build; this takes long
  semver    cargo-semver-checks finds no break
END
}

release=449c2b7
semver_checks=0.51.0
libraries=(armi pcontainers palgorithms)
root=$PWD
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target}
home=$CARGO_TARGET_DIR/compat
# The same as in scripts/test.sh, so that the dependencies are built only once.
features=(--workspace --no-default-features --features mpi)

# Unpacks the release. Its files keep the time of the commit, so cargo sees no change from run to run.
unpack() {
    git cat-file -e "$release^{commit}" || { echo "compat.sh: fetch the whole git history" >&2 && exit 1; }
    rm -rf "$1" && mkdir -p "$1"
    git archive "$release" | tar --extract --directory "$1"
}

# Makes a workspace of the release's tests, examples and manual, on today's libraries and scripts, and enters it.
enter_hybrid() {
    unpack "$home/hybrid"
    cd "$home/hybrid"
    for library in "${libraries[@]}"; do
        sed -i "s|^$library = { path = .*|$library = { path = \"$root/$library\" }|" Cargo.toml
        # What is left of the package is its tests.
        rm -rf "$library/src" "$library/build.rs"
        sed -i -e "s|^name = \"$library\"|name = \"$library-tests\"|" \
            -e "s|^\[dependencies\]|&\n$library.workspace = true|" \
            -e "s#^\(mpi\|faer\) = \[#&\"$library/\1\", #" "$library/Cargo.toml"
    done
    sed -i 's|, "benches"||' Cargo.toml
    rm -r scripts && ln -s "$root/scripts" scripts && ln -s "$root/target" target
    cp "$root/Cargo.lock" .
    # The release's tests of compiler errors expect the libraries' files to have relative paths, as in a workspace.
    printf '#!/usr/bin/env bash\nexec "$@" --remap-path-prefix %q\n' "$root/armi=armi" >rustc-wrapper
    chmod +x rustc-wrapper
    export RUSTC_WRAPPER=$PWD/rustc-wrapper
}

programs() (
    enter_hybrid
    cargo build "${features[@]}" --examples
    cargo test "${features[@]}" --doc -- manual:: | tee "$home/manual.log"
    grep -q '^test result: ok. [1-9]' "$home/manual.log"
)

stored() {
    unpack "$home/release"
    cp -a compat "$home/release"
    sed -i 's|^members = \[|&"compat", |' "$home/release/Cargo.toml"
    rm -rf "$home/stored" && mkdir "$home/stored"
    # A target folder of its own, because cargo would take the two versions of a package for one.
    cargo run --manifest-path "$home/release/compat/Cargo.toml" --target-dir "$home/target" -- write "$home/stored"
    cargo run --locked --package armi-compat -- check "$home/stored"
}

# Runs the release's tests. The arguments are cargo's flags, `--`, and those that choose among the tests.
released_tests() (
    mapfile -t excluded < <(awk '/^[^#]/ { print "--skip"; print $1 }' compat/excluded-tests.txt)
    # The release would take it for a folder.
    [[ ${REFERENCE_DATA:-} != none ]] || unset REFERENCE_DATA
    enter_hybrid
    # These read the release's sources and the links to them, and are no tests of the public API.
    rm armi/tests/layers.rs examples/tests/manual.rs
    # One job under mpirun runs all cases of an `everywhere!` list, so an excluded case has to leave its list.
    for case in $(sed -n 's/^[^# ]*::everywhere::\([a-z0-9_]*\) .*/\1/p' "$root/compat/excluded-tests.txt"); do
        find ./*/tests -name '*.rs' -exec sed -i "/^    $case,\?\$/d" {} +
    done
    cargo test "${features[@]}" --no-fail-fast --tests "$@" "${excluded[@]}"
)

tests() {
    released_tests --
    released_tests -- --ignored real_kills --skip many_runs
}

slow() {
    released_tests --release -- --ignored --skip real_kills
    released_tests -- --ignored real_kills::many_runs
}

semver() {
    local tools=$root/target/tools
    cargo install --locked --debug --root "$tools" "cargo-semver-checks@$semver_checks"
    unpack "$home/release"
    # A minor release may add and deprecate, and nothing else.
    "$tools/bin/cargo-semver-checks" semver-checks --baseline-root "$home/release" --release-type minor \
        --only-explicit-features --features mpi "${libraries[@]/#/--package=}"
}

(($#)) || { usage >&2 && exit 2; }
for check; do
    case $check in
    programs | stored | tests | slow | semver) "$check" ;;
    -h | --help) usage ;;
    *) usage >&2 && exit 2 ;;
    esac
done
