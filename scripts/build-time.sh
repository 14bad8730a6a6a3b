#!/usr/bin/env bash
# Prints the processor time that a release build of a small program takes after one edit, against the release's
# libraries and against today's. The program is scripts/build-time/main.rs, built as a crate of its own.
set -euo pipefail
cd "$(dirname "$0")/.."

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

# Edits the crate $1, builds it, and prints the seconds of user and system time that took.
rebuild() {
    local TIMEFORMAT='%U %S'
    sed -i 's/^const SHOWN: usize = 10;/const SHOWN: usize = 20;/' "$home/$1/src/main.rs"
    { time build "$1" 2>&3; } 3>&2 2>&1 | awk '{ print $1 + $2 }'
}

git cat-file -e "$release^{commit}" || { echo "build-time.sh: fetch the whole git history" >&2 && exit 1; }
# The files keep the time of the commit, so cargo sees no change from run to run.
rm -rf "$home/libraries" && mkdir -p "$home/libraries"
git archive "$release" | tar --extract --directory "$home/libraries"

prepare release "$home/libraries"
prepare today "$root"
before=$(rebuild release)
after=$(rebuild today)
awk -v before="$before" -v after="$after" \
    'BEGIN { printf "release %6.1f s\ntoday   %6.1f s\nratio   %6.2f\n", before, after, after / before }'
