#!/usr/bin/env bash
# Prints the processor time of a release build, with the first release's libraries and with today's.
#
#     scripts/build-time.sh [edit]    scripts/build-time/main.rs, as a crate of its own, after one edit
#     scripts/build-time.sh first     the README's first command, from an empty target folder
set -euo pipefail
cd "$(dirname "$0")/.."

case "$*" in
"" | edit | first) ;;
*) echo "usage: scripts/build-time.sh [edit|first]" >&2 && exit 2 ;;
esac

release=449c2b7
root=$PWD
home=${CARGO_TARGET_DIR:-$root/target}/build-time

# Makes the crate $1 on the libraries in the folder $2, and builds it once.
prepare() {
    mkdir -p "$home/$1/src"
    cp scripts/build-time/main.rs "$home/$1/src"
    cp Cargo.lock "$home/$1"
    cat >"$home/$1/Cargo.toml" <<END
[package]
name = "spending"
edition = "2024"

[dependencies]
armi = { path = "$2/armi" }
pcontainers = { path = "$2/pcontainers" }
palgorithms = { path = "$2/palgorithms" }
serde = { version = "1", features = ["derive"] }

[workspace]
END
    build "$1"
}

build() {
    cargo build --quiet --release --manifest-path "$home/$1/Cargo.toml" --target-dir "$home/$1/target"
}

# Runs a command, and prints the seconds of user and system time that it took.
seconds_of() {
    local TIMEFORMAT='%U %S'
    { time "$@" 2>&3; } 3>&2 2>&1 | awk '{ print $1 + $2 }'
}

rebuild() {
    sed -i 's/^const SHOWN: usize = 10;/const SHOWN: usize = 20;/' "$home/$1/src/main.rs"
    seconds_of build "$1"
}

# Builds the example in the checkout $1, into the new target folder $2.
build_example() {
    rm -rf "$2"
    cargo fetch --quiet --manifest-path "$1/Cargo.toml"
    seconds_of cargo build --quiet --release --example sample_sort --manifest-path "$1/Cargo.toml" --target-dir "$2"
}

git cat-file -e "$release^{commit}" || { echo "build-time.sh: fetch the whole git history" >&2 && exit 1; }
# The files keep the time of the commit, so cargo sees no change from run to run.
rm -rf "$home/libraries" && mkdir -p "$home/libraries"
git archive "$release" | tar --extract --directory "$home/libraries"

if [[ $* == first ]]; then
    before=$(build_example "$home/libraries" "$home/first")
    after=$(build_example "$root" "$home/first")
else
    prepare release "$home/libraries"
    prepare today "$root"
    before=$(rebuild release)
    after=$(rebuild today)
fi
awk -v before="$before" -v after="$after" \
    'BEGIN { printf "release %6.1f s\ntoday   %6.1f s\nratio   %6.2f\n", before, after, after / before }'
