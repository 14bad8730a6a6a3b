#!/usr/bin/env bash
# Installs armi as a user would, from the output of `cargo package` and from a git URL, into a new
# project outside the checkout. That project must build and sort, and so must the program armi-serve.
set -euo pipefail

case "$*" in
"") builds=("" mpi) ;;
--without-mpi) builds=("") ;;
*) echo "usage: scripts/installs.sh [--without-mpi]" >&2 && exit 2 ;;
esac

root=$(cd "$(dirname "$0")/.." && pwd)
packages=(armi pcontainers palgorithms)
published=("${packages[@]}" armi-serve)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# One for all builds, so that the other crates are compiled once.
export CARGO_TARGET_DIR=$scratch/target CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_DEBUG=false

fail() {
    echo "installs.sh: $1" >&2
    exit 1
}

# A repository of the files as they are now, committed or not.
make_repository() {
    git init --quiet "$scratch/repository"
    git --git-dir "$scratch/repository/.git" --work-tree "$root" -C "$root" add --all
    git -C "$scratch/repository" -c user.name=test -c user.email=test -c commit.gpgsign=false \
        commit --quiet --message "The working tree"
    git -C "$scratch/repository" reset --quiet --hard
}

make_packages() {
    (cd "$scratch/repository" && cargo package --quiet --locked --no-verify "${published[@]/#/--package=}")
    for package in "${published[@]}"; do
        mkdir -p "$scratch/packages/$package"
        tar -xzf "$CARGO_TARGET_DIR/package/$package"-[0-9]*.crate -C "$scratch/packages/$package" --strip-components 1
        for file in README.md LICENSE-MIT LICENSE-APACHE; do
            cmp "$root/$file" "$scratch/packages/$package/$file" || fail "$package lacks $file"
        done
    done
    [[ -f $scratch/packages/palgorithms/build.rs ]] || fail "palgorithms lacks the build.rs that links BLAS"
}

# Makes the project for `packages` or for `git`, and enters it.
new_project() {
    cargo new --quiet --vcs none --name sorter "$scratch/from-$1"
    cd "$scratch/from-$1"
    {
        for package in "${packages[@]}"; do
            if [[ $1 == git ]]; then
                echo "$package = { git = \"file://$scratch/repository\" }"
            else
                echo "$package = \"*\""
            fi
        done
        printf '[features]\nmpi = ["armi/mpi"]\n'
        if [[ $1 == packages ]]; then
            echo "[patch.crates-io]"
            for package in "${packages[@]}"; do
                echo "$package = { path = \"../packages/$package\" }"
            done
        fi
    } >>Cargo.toml
    cat >src/main.rs <<'END'
fn main() -> armi::Result<()> {
    armi::run(|world| {
        let mut keys = pcontainers::PVector::from_fn(world, 1000, |index| index * 7 % 1000)?;
        palgorithms::sort(&mut keys)?;
        let sorted = world.all_gather(keys.local().to_vec())?.concat();
        assert!(sorted.into_iter().eq(0..1000));
        if world.rank() == 0 {
            println!("sorted on {} locations", world.size());
        }
        Ok(())
    })
}
END
}

report_weight() {
    local crates
    crates=$(cargo tree --package armi --edges normal,build --prefix none | cut -d' ' -f1,2 | sort -u | wc -l)
    cargo fetch --quiet
    SECONDS=0
    cargo build --quiet --package armi
    echo "armi is $crates crates, itself included; a cold debug build took $SECONDS s"
}

# Installs the server from `packages` or from `git`, and has it sort.
install_server() {
    local from=(--git "file://$scratch/repository" armi-serve) folder=$scratch/server-$1 url answer
    if [[ $1 == packages ]]; then
        from=(--path "$scratch/packages/armi-serve")
        for package in "${packages[@]}"; do
            from+=(--config "patch.crates-io.$package.path = '$scratch/packages/$package'")
        done
    fi
    cargo install --quiet --debug --root "$folder" --features "${builds[-1]}" "${from[@]}"
    ARMI_THREADS=2 timeout 60 "$folder/bin/armi-serve" server --connection "$folder/server.json" &
    until [[ -f $folder/server.json ]]; do
        kill -0 $! || fail "from $1, the server has not started"
        sleep 0.1
    done
    url=$(sed 's/.*"url":"\([^"]*\)".*/\1/' "$folder/server.json")
    sed 's/.*"token":"\([^"]*\)".*/Authorization: Bearer \1/' "$folder/server.json" >"$folder/header"
    answer=$(curl -sS -H "@$folder/header" "$url/v1/jobs?wait=30" -d '{"problem": "sort", "inputs": {"values": [2, 1]}}')
    curl -sS -H "@$folder/header" -X POST "$url/v1/stop" >/dev/null
    wait $!
    [[ $answer == *'"state":"done"'* ]] || fail "from $1, the server answered: $answer"
    echo "from $1, the server sorts"
}

make_repository
make_packages
for source in packages git; do
    new_project $source
    [[ $source == git ]] || report_weight
    for features in "${builds[@]}"; do
        cargo build --quiet --features "$features"
        launch=(env ARMI_THREADS=3)
        if [[ $features == mpi ]]; then
            read -ra launch <<<"${TEST_MPIRUN:-mpirun --allow-run-as-root --oversubscribe} -n 3"
        fi
        output=$(timeout 120 "${launch[@]}" "$CARGO_TARGET_DIR/debug/sorter")
        [[ $output == "sorted on 3 locations" ]] || fail "from $source, the program printed: $output"
        echo "from $source, ${features:-no features}: $output"
    done
    install_server $source
done
