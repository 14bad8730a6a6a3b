#!/bin/sh
# Runs one rank for mpirun-ulfm.sh, and writes how it ended into a file of FOLDER.
#
#     record-exit.sh FOLDER PROGRAM [ARGUMENT]...
folder=$1
shift
# A rank that finds this file knows that the cause has been reported.
export ULFM_FAILURE_RECORD="$folder/failed"

# Signals from mpirun are meant for the rank, which gets them too. The shell's own messages are dropped.
trap : HUP INT TERM USR1 USR2
exec 3>&2 2>/dev/null
(exec "$@" 2>&3 3>&-)
status=$?

if [ $status -eq 0 ]; then
    true >"$folder/succeeded"
elif [ $status -gt 128 ] && kill -l $((status - 128)) >/dev/null; then
    echo $status >"$folder/killed-$PMIX_RANK"
    # The other ranks must hear of a death, and not of a failure, which would end them.
    kill -KILL $$
elif (set -C && echo $status >"$folder/failed") || [ ! -e "$folder/failed" ]; then
    # mpirun can hang if several ranks exit with a failure, so only the first does.
    exit $status
fi
exit 0
