#!/bin/bash
# A rebalanced data set. The arguments are those of `ballast resample`:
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
set -euo pipefail

# One rank a core, so no library may start threads of its own.
export OPENBLAS_NUM_THREADS=1

srun --mpi="${SLURM_MPI_TYPE:-pmix}" "${BALLAST:-ballast}" resample "$@"
