#!/bin/bash
# Rebalanced rows, in a job that requeues itself. The arguments are those of `ballast resample`:
#
#   sbatch jobs/rebalance.sbatch smote -i train/ -o balanced --shards 16
#   sbatch -N 8 -t 2:00:00 jobs/rebalance.sbatch smote,tomek -i train/ -o balanced.h5
#
# BALLAST names the program if it is not on the PATH.
#SBATCH --job-name=ballast-rebalance
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --time=01:00:00
#SBATCH --output=%x-%j.out
#SBATCH --open-mode=append
#SBATCH --requeue
#SBATCH --signal=USR1@120
set -u

# One rank a core, so no library may start threads of its own.
export OPENBLAS_NUM_THREADS=1
# Both traps wait for the ranks to save. TERM means that Slurm has cancelled or requeued the job.
trap : USR1
trap exit TERM

# Lustre keeps a file on one server, unless its folder asks for more.
folder=. previous=
for word; do
    [[ $previous == -o || $previous == --output ]] && folder=$(dirname -- "$word")
    [[ $word == --output=* ]] && folder=$(dirname -- "${word#*=}")
    previous=$word
done
if lfs getstripe -d "$folder" 2>/dev/null | grep -Eq '^stripe_count: +1 '; then
    lfs setstripe -E 256M -c 1 -E -1 -c -1 "$folder"
fi

srun "${BALLAST:-ballast}" resample \
    --checkpoint "checkpoint-$SLURM_JOB_ID" "$@"
status=$?
if ((status == 75 && ${SLURM_RESTART_COUNT:-0} < ${BALLAST_REQUEUES:-50})); then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
