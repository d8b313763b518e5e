#!/usr/bin/env bash
# Build on conda-forge's MPICH and HDF5, run the tests there, and check that jobs give the datasets
# of the Open MPI build. Needs micromamba. Arguments go to CTest.
set -euo pipefail
cd "$(dirname "$0")/.."
build=$PWD/build-mpich
# CMake would leave a folder of the checkout off the installed files' search path.
stack=${BALLAST_MPICH:-${XDG_CACHE_HOME:-$HOME/.cache}/ballast/mpich}

scripts/install-packages.sh build python test
scripts/install-python.sh test
scripts/build.sh
[[ -d $stack ]] ||
    micromamba create -q -y -p "$stack" -c conda-forge mpich 'hdf5=*=mpi_mpich_*' scalapack openblas

# The wrappers would call conda's compiler.
export PATH=$stack/bin:$PATH MPICH_CC=gcc HDF5_CC=gcc HDF5_CLINKER=gcc
# mpi4py would load the system's MPI.
export MPI4PY_LIBMPI=$stack/lib/libmpi.so.12
# UCX would probe for networks at every start, and Slurm speaks PMI-2 to MPICH.
export UCX_TLS=self,sysv UCX_MODULES=none UCX_MEM_EVENTS=n SLURM_MPI_TYPE=pmi2
cmake --preset release -B "$build" --log-level=WARNING -DCMAKE_PREFIX_PATH="$stack" >/dev/null
cmake --build "$build"
BALLAST_OTHER=$PWD/build/ballast ctest --test-dir "$build" --output-on-failure \
    --timeout 300 --no-tests=error --parallel "$(nproc)" "$@"
