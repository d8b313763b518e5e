#!/usr/bin/env bash
# Build the Python package's wheel into build/wheel, and run the README's example in fresh
# environments: from that wheel, and from source as pip builds it from git, with MPI and without.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD
scripts/install-packages.sh build python
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset PYTHONPATH
# shellcheck disable=SC2016  # the backticks are Markdown's
sed -n '/^```python$/,/^```$/{/^```/!p}' "$root/README.md" >example.py

# fresh NAME ARGUMENTS...: a new environment, in which pip installs the arguments.
fresh() {
    python3 -m venv "$1"
    "$1/bin/pip" install --quiet --disable-pip-version-check "${@:2}"
}

fresh tools auditwheel build patchelf
tools/bin/python -m build --outdir plain "$root" >build.log || { cat build.log && exit 1; }
rm -rf "$root/build/wheel"
PATH=$work/tools/bin:$PATH auditwheel repair --wheel-dir "$root/build/wheel" plain/*.whl

fresh wheel "$root"/build/wheel/*.whl
wheel/bin/python example.py | tee expected
# Whatever the library loads must be in the wheel, or on every Linux.
if ldd wheel/lib/*/site-packages/ballast/*.so |
    grep -Ev "=> $work/wheel/|linux-vdso|ld-linux|lib(c|m|z|gcc_s|pthread|dl)\.so"; then
    echo "the wheel needs the libraries above from this machine" >&2
    exit 1
fi

fresh source "git+file://$root"
source/bin/python example.py | diff expected -

fresh mpi mpi4py "git+file://$root" --config-settings cmake.define.BALLAST_WITH_MPI=ON
mpi/bin/python example.py | diff expected -
set -a
# shellcheck source=scripts/one-machine.env
. "$root/scripts/one-machine.env"
mpirun -n 2 mpi/bin/python -c "
import ballast
from mpi4py import MPI
comm = MPI.COMM_WORLD
assert ballast.weigh_class([comm.rank, 0], comm=comm).weight[0] == [2 / 3, 2][comm.rank]"
echo "The wheel is in build/wheel."
