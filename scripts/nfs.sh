#!/usr/bin/env bash
# Tests files, saves, checkpoints and the task log on NFS. An emulated machine runs the server and
# mounts its exports once for each location, so that each has caches of its own, as a node has.
# Needs Debian on x86-64. The packages are unpacked under target/, and none is installed.
#
#     scripts/nfs.sh [CARGO_FLAG]...
#
# Give --release for a full run, because emulating a debug build takes far longer.
#
# NFS_TRIES is the number of tries (100). The writers, the checkpoints and the task log get that many
# for each version and number of clients, and the race for a claim gets four times as many. The other
# cases share them among those four combinations.
# TEST_CASE runs only the cases whose name contains it.
set -euo pipefail
cd "$(dirname "$0")/.."

tries=${NFS_TRIES:-100}
[[ $tries =~ ^[1-9][0-9]*$ ]] || { echo "nfs.sh: NFS_TRIES must be a positive number, not '$tries'" >&2 && exit 2; }
if ! command -v apt-get >/dev/null || [[ $(uname -m) != x86_64 ]]; then
    echo "nfs.sh: this test needs Debian's packages for x86-64" >&2 && exit 1
fi

tools=$PWD/target/nfs
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
guest=$scratch/guest
busybox=$tools/bin/busybox
libraries=$tools/usr/lib/x86_64-linux-gnu:$tools/lib/x86_64-linux-gnu
# In the order in which they are loaded.
modules=(netfs fscache sunrpc auth_rpcgss grace nfs_acl lockd nfsd nfs nfsv3 dns_resolver nfsv4)

unpack_packages() {
    ((EUID != 0)) || apt-get update -qq
    local named=(qemu-system-x86 qemu-system-common qemu-system-data seabios busybox-static nfs-kernel-server rpcbind)
    local kernel missing
    kernel=$(apt-cache depends linux-image-cloud-amd64 | awk '$1 == "Depends:" { print $2; exit }')
    mapfile -t missing < <(apt-get install --simulate --no-install-recommends "${named[@]}" |
        awk '$1 == "Inst" { print $2 }')
    (cd "$scratch" && apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$kernel" "${named[@]}" "${missing[@]}")
    rm -rf "$tools.new" && mkdir -p "$tools.new"
    for package in "$scratch"/*.deb; do
        dpkg -x "$package" "$tools.new"
    done
    mv "$tools.new" "$tools"
}

# Copies a program to the guest under a name, with its libraries.
add_program() {
    cp "$1" "$guest/bin/$2"
    LD_LIBRARY_PATH=$libraries ldd "$1" | awk '$3 ~ /^\// { print $3 }' | xargs cp -L -t "$guest/lib"
}

make_guest() {
    mkdir -p "$guest"/{bin,lib,lib64,modules,etc,proc,sys,dev,run,tmp,shared,var/lib/nfs}
    cp "$busybox" "$guest/bin"
    cp -L /lib64/ld-linux-x86-64.so.2 "$guest/lib64"
    add_program "$1" cases
    for program in rpcbind exportfs rpc.mountd; do
        add_program "$(find "$tools" -type f -path "*bin/$program")" $program
    done
    for module in "${modules[@]}"; do
        find "$tools" -name "$module.ko*" -exec cp {} "$guest/modules/$module" \;
    done
    cp "$(find "$tools/etc" /etc -maxdepth 1 -name netconfig -print -quit)" "$guest/etc"
    printf 'root:x:0:0::/:/bin/sh\n_rpc:x:1:1::/:/bin/sh\n' >"$guest/etc/passwd"
    printf 'sunrpc 111/tcp portmapper rpcbind\nsunrpc 111/udp portmapper rpcbind\n' >"$guest/etc/services"
    printf 'tcp 6 TCP\nudp 17 UDP\n' >"$guest/etc/protocols"
    echo "modules='${modules[*]}'" >"$guest/etc/settings"
    echo "export NFS_TRIES=$tries TEST_CASE=$(printf %q "${TEST_CASE:-}")" >>"$guest/etc/settings"
    cp pcontainers/tests/nfs/init.sh "$guest/init"
    (cd "$guest" && find . | "$busybox" cpio -o -H newc -R 0:0 2>/dev/null) >"$scratch/initrd"
}

[[ -d $tools ]] || unpack_packages
cases=$(cargo test --locked --workspace --no-default-features "$@" --test nfs --no-run \
    --message-format json-render-diagnostics | sed -n 's/.*"executable":"\([^"]*\/nfs-[^"]*\)".*/\1/p')
make_guest "$cases"

# Each of these saves work that is slow under emulation.
speed="mitigations=off init_on_alloc=0 apparmor=0 audit=0 tsc=reliable no_timer_check highres=off"
LD_LIBRARY_PATH=$libraries QEMU_MODULE_DIR=$tools/usr/lib/x86_64-linux-gnu/qemu \
    timeout --foreground $((900 + 60 * tries)) "$tools/usr/bin/qemu-system-x86_64" \
    -L "$tools/usr/share/qemu" -L "$tools/usr/share/seabios" -accel tcg -m 1024 -nodefaults -display none \
    -serial stdio -no-reboot -kernel "$tools"/boot/vmlinuz-* -initrd "$scratch/initrd" \
    -append "console=ttyS0 loglevel=1 panic=-1 $speed" </dev/null | tee "$scratch/log"
grep -q '^all cases passed' "$scratch/log"
