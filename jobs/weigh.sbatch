#!/bin/bash
# Importance weights. The arguments are those of `ballast weigh`:
#
#   sbatch jobs/weigh.sbatch covariate -i train/ --target live/ -o weights.h5
#   sbatch -N 8 -t 2:00:00 jobs/weigh.sbatch label -i train/ --target live/ -o weights.h5
#
# BALLAST names the program if it is not on the PATH.
#SBATCH --job-name=ballast-weigh
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --time=01:00:00
#SBATCH --output=%x-%j.out
set -euo pipefail

# One rank a core, so no library may start threads of its own.
export OPENBLAS_NUM_THREADS=1

srun --mpi="${SLURM_MPI_TYPE:-pmix}" "${BALLAST:-ballast}" weigh "$@"
