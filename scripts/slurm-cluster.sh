#!/usr/bin/env bash
# Runs a command on the first node of a Slurm cluster of two nodes, and removes the cluster afterwards.
# The nodes are namespaces that reach only each other. Needs root and Debian, whose packages of Slurm
# are unpacked under target/ on first use, so that no service starts on this machine.
#
#     scripts/slurm-cluster.sh srun --nodes=2 hostname
set -euo pipefail
(($# > 0)) || { echo "usage: scripts/slurm-cluster.sh COMMAND..." >&2 && exit 2; }
((EUID == 0)) || { echo "slurm-cluster.sh: only root can make the namespaces" >&2 && exit 2; }

home=$(cd "$(dirname "$0")/.." && pwd)/target/slurm
subnet=192.0.2 # reserved for examples, and reachable only inside the namespaces
state=/run/slurm

install() {
    apt-get update -q
    DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends iproute2 libhwloc15 liblz4-1 libnuma1 libpmix2
    rm -rf "$home" && mkdir -p "$home/unpacked"
    (cd "$home" && apt-get download -q slurmctld slurmd slurm-client slurm-wlm-basic-plugins)
    for package in "$home"/*.deb; do dpkg -x "$package" "$home/unpacked"; done
    # Debian's installer would make these links.
    for daemon in slurmctld slurmd slurmstepd; do
        [[ -e $home/unpacked/usr/sbin/$daemon ]] || ln -s "$daemon-wlm" "$home/unpacked/usr/sbin/$daemon"
    done
    mv "$home/unpacked" "$home/root"
}

if (($$ != 1)) || [[ $1 != --inside ]]; then
    [[ -d $home/root ]] || install >&2
    # When the first process of a PID namespace ends, the daemons end with it.
    exec unshare --net --mount --uts --pid --fork --kill-child --mount-proc "$0" --inside "$@"
fi
shift

mount -t overlay overlay -o "lowerdir=$home/root/usr:/usr" /usr
mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs /sys/fs/cgroup # so that Slurm leaves the real ones alone
mkdir -p $state/{controller,local}
printf '127.0.0.1 localhost\n%s node1\n%s node2\n' $subnet.1 $subnet.2 >$state/hosts
mount --bind $state/hosts /etc/hosts
hostname node1

export SLURM_CONF=$state/slurm.conf
cat >$SLURM_CONF <<CONF
ClusterName=test
SlurmctldHost=node1($subnet.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
MailProg=/bin/true
StateSaveLocation=$state/controller
SlurmctldPidFile=$state/controller/pid
SlurmctldLogFile=$state/controller.log
SlurmdSpoolDir=$state/local
SlurmdPidFile=$state/local/pid
SlurmdLogFile=$state/%n.log
TmpFS=$state/local
NodeName=node[1-2] NodeAddr=$subnet.[1-2] CPUs=8
PartitionName=all Nodes=ALL Default=YES
CONF
echo CgroupPlugin=cgroup/v1 >$state/cgroup.conf

ip link set dev lo up
ip netns add node2
ip link add name wire type veth peer name wire netns node2
ip address add $subnet.1/24 dev wire
ip link set dev wire up
ip -n node2 address add $subnet.2/24 dev wire
ip -n node2 link set dev wire up
ip -n node2 link set dev lo up

# Each node has its own name, spool folder and shared memory.
start_node() {
    "${@:2}" unshare --mount --uts sh -ec \
        "hostname $1; mount -t tmpfs tmpfs $state/local; mount -t tmpfs tmpfs /dev/shm; exec slurmd -N $1"
}
slurmctld -c
start_node node1
start_node node2 nsenter --net=/run/netns/node2

until [[ $(sinfo --noheader --states=idle --format=%D) == 2 ]]; do
    ((SECONDS < 60)) || { echo "slurm-cluster.sh: the nodes did not come up" && tail $state/*.log && exit 1; } >&2
    sleep 0.2
done

# Not `exec`: the first process has to reap what the daemons leave.
"$@"
