#!/bin/busybox sh
# The first process of the machine that scripts/nfs.sh starts. It serves NFS to itself, and runs the cases.
set -eu
/bin/busybox --install -s /bin
trap 'poweroff -f' EXIT
export PATH=/bin LD_LIBRARY_PATH=/lib
. /etc/settings

mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
ip link set lo up
for module in $modules; do
    insmod "/modules/$module"
done
mount -t nfsd nfsd /proc/fs/nfsd

mkdir -p /export
mount -t tmpfs -o size=256m tmpfs /export
mkdir /export/small
mount -t tmpfs -o size=1m tmpfs /export/small
touch /var/lib/nfs/etab /var/lib/nfs/rmtab
rpcbind
exportfs -i -o rw,no_root_squash,no_subtree_check,insecure,fsid=0 127.0.0.1:/export
exportfs -i -o rw,no_root_squash,no_subtree_check,insecure,fsid=1 127.0.0.1:/export/small
rpc.mountd --port 20048
echo 10 >/proc/fs/nfsd/nfsv4gracetime
echo 'tcp 2049' >/proc/fs/nfsd/portlist
echo 4 >/proc/fs/nfsd/threads

status=0
for version in 3 4.2; do
    case $version in
    3) root=/export options=nolock,port=2049,mountport=20048,mountproto=tcp ;;
    *) root= options=clientaddr=127.0.0.1 ;;
    esac
    options=$options,vers=$version,proto=tcp,nosharecache
    for client in 0 1 2 3; do
        # Version 4 takes mounts with one name or one address for one client, whose caches it trusts to agree.
        echo "client-$client" >/sys/module/nfs/parameters/nfs4_unique_id
        server=127.0.0.$((client + 1))
        mkdir -p "/clients/$version/$client/large" "/clients/$version/$client/small"
        mount -t nfs -o "$options,addr=$server" "$server:$root/" "/clients/$version/$client/large"
        mount -t nfs -o "$options,addr=$server" "$server:$root/small" "/clients/$version/$client/small"
    done
    for clients in 2 4; do
        cases "$version" "$clients" || status=1
    done
done
[ $status != 0 ] || echo "all cases passed"
