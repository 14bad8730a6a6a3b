#!/usr/bin/env bash
# Runs a command on the first of two nodes, made of network namespaces that a veth pair joins.
# In it, $TEST_MPIRUN is an mpirun that deals ranks to the nodes in turn. Needs root and Open MPI.
#
#     scripts/two-nodes.sh sh -c '$TEST_MPIRUN -n 4 hostname'
set -euo pipefail
(($# > 0)) || { echo "usage: scripts/two-nodes.sh COMMAND..." >&2 && exit 2; }

first=armi-$$-a second=armi-$$-b
subnet=192.0.2 # reserved for examples, and reachable only inside the namespaces
scratch=$(mktemp -d)
trap 'ip netns delete "$first"; ip netns delete "$second"; rm -r "$scratch"' EXIT

ip netns add "$first"
ip netns add "$second"
ip -n "$first" link add wire type veth peer name wire netns "$second"
host=1
for node in "$first" "$second"; do
    ip -n "$node" address add "$subnet.$((host++))/24" dev wire
    ip -n "$node" link set wire up
    ip -n "$node" link set lo up
done
printf '127.0.0.1 localhost\n%s %s\n%s %s\n' "$subnet.1" "$first" "$subnet.2" "$second" >"$scratch/hosts"

# Stands in for ssh. A node has its own name, and knows the other's without a name server.
cat >"$scratch/agent" <<'AGENT'
#!/bin/sh
node=$1
shift
exec ip netns exec "$node" unshare --uts sh -c "hostname $node && mount --bind ${0%/*}/hosts /etc/hosts && $*"
AGENT
chmod +x "$scratch/agent"

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_plm_rsh_agent=$scratch/agent PRTE_MCA_plm_ssh_agent=$scratch/agent
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader,tcp OMPI_MCA_btl_tcp_if_include=wire
export TEST_MPIRUN="mpirun --host $first:8,$second:8 --map-by node --bind-to none" TEST_NODES=2
NODE_COMMAND=${*@Q} "$scratch/agent" "$first" 'exec bash -c "$NODE_COMMAND"'
