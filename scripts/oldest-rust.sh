#!/usr/bin/env bash
# Checks the libraries, the server and the examples with the oldest Rust that Cargo.toml states, which is
# installed from conda-forge on first use. The arguments go to `cargo check`.
set -euo pipefail
cd "$(dirname "$0")/.."

version=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' Cargo.toml)
home=$PWD/target/rust-$version
if [[ ! -x $home/prefix/bin/cargo ]]; then
    micromamba create --yes --quiet --prefix "$home/prefix" --override-channels --channel conda-forge "rust=$version" >&2
fi

export PATH=$home/prefix/bin:$PATH CARGO_TARGET_DIR=$home
rustc --version
cargo check --locked --workspace --exclude armi-benches --lib --examples "$@"
