#!/usr/bin/env bash
# Run a test on a core that no other test has. Ranks that wait for each other yield the CPU, and
# beside another test's busy process each of their messages would cost a whole time slice.
set -euo pipefail
locks=$1
shift
for range in $(taskset --cpu-list --pid $$ | sed 's/.*: //; s/,/ /g'); do
    for core in $(seq "${range%-*}" "${range#*-}"); do
        exec 9>"$locks/core-$core.lock"
        if flock --nonblock 9; then
            taskset --cpu-list "$core" "$@" 9>&-
            exit
        fi
    done
done
exec "$@" 9>&-
